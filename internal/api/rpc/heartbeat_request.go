package rpc

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
	"heddle/internal/manager/view"
)

// heartbeatRequest is a NodeHeartbeatRequestProto, read in place. Its slices
// are used again for the next one.
type heartbeatRequest struct {
	// news has no Node, Started or Finished until the node's session fills them in.
	news  manager.Heartbeat
	node  []byte // "host:port"
	known knownSecrets
	// waits is set if the node can wait for its answer.
	waits bool
	// statuses are the fields of the NodeStatusProto from its first container to its last.
	statuses []byte
	err      error // here, it needs no allocation
}

// knownSecrets are what an agent says that it was last sent.
type knownSecrets struct {
	containerKey, nodeKey knownKey
	tokenSequence         int64
}

// knownKey is the last key of one kind that an agent was sent, if it says.
type knownKey struct {
	id    int32
	given bool
}

func (h *heartbeatRequest) read(encoded []byte) error {
	*h = heartbeatRequest{
		news: manager.Heartbeat{HealthTime: time.UnixMilli(0), Started: reused(h.news.Started), Finished: reused(h.news.Finished), Measured: reused(h.news.Measured)},
		node: reused(h.node),
	}
	nodeStatuses := 0
	for r := wire.NewReader(encoded, &h.err); r.Next(); {
		switch r.Number {
		case 1: // node_status
			if nodeStatuses++; nodeStatuses == 1 {
				h.readNodeStatus(r.Message())
			}
		case 2: // last_known_container_token_master_key
			h.known.containerKey = knownKey{r.Message().Find(1).Int32(), true}
		case 3: // last_known_nm_token_master_key
			h.known.nodeKey = knownKey{r.Message().Find(1).Int32(), true}
		case 4: // nodeLabels
			labels := new(yarnpb.NodeLabelsProto)
			if err := proto.Unmarshal(r.Bytes(), labels); err != nil {
				return err
			}
			h.news.Partition = ownPartition(labels)
		case 5: // log_aggregation_reports_for_apps
			report := new(yarnpb.LogAggregationReportProto)
			if err := proto.Unmarshal(r.Bytes(), report); err != nil {
				return err
			}
			h.news.Logs = append(h.news.Logs, logReport(report))
		case 8: // tokenSequenceNo
			h.known.tokenSequence = r.Int()
		case yarnpb.PatienceField:
			h.waits, h.news.Patience = true, time.Duration(r.Int32())*time.Millisecond
		}
	}
	if h.err == nil && nodeStatuses != 1 {
		return errors.New("it must hold one node status")
	}
	return h.err
}

func logReport(r *yarnpb.LogAggregationReportProto) manager.LogReport {
	return manager.LogReport{App: r.ApplicationId.App(), Status: view.LogStatus(strings.TrimPrefix(r.GetLogAggregationStatus().String(), "LOG_"))}
}

const containerStatusField = 3

func (h *heartbeatRequest) readNodeStatus(r wire.Reader) {
	var first wire.Reader
	for r.Next() {
		switch r.Number {
		case 1: // node_id
			h.readNodeID(r.Message())
		case 2: // response_id
			h.news.ResponseID = r.Int32()
		case containerStatusField:
			if h.statuses == nil {
				first = r
			}
			h.statuses = r.Span(first)
		case 4: // nodeHealthStatus
			h.readHealth(r.Message())
		case 6: // containers_utilization
			h.news.Utilization.Containers = readLoad(r.Message())
		case 7: // node_utilization
			h.news.Utilization.Node = readLoad(r.Message())
		}
	}
}

func (h *heartbeatRequest) readNodeID(r wire.Reader) {
	var port int32
	for r.Next() {
		switch r.Number {
		case 1:
			h.node = append(h.node[:0], r.Bytes()...)
		case 2:
			port = r.Int32()
		}
	}
	h.node = strconv.AppendInt(append(h.node, ':'), int64(port), 10)
}

func (h *heartbeatRequest) readHealth(r wire.Reader) {
	h.news.Unhealthy = true
	for r.Next() {
		switch r.Number {
		case 1: // is_node_healthy
			h.news.Unhealthy = !r.Bool()
		case 2: // health_report
			h.news.HealthReport = string(r.Bytes())
		case 3: // last_health_report_time
			h.news.HealthTime = time.UnixMilli(r.Int())
		}
	}
}

// readLoad reads a ResourceUtilizationProto.
func readLoad(r wire.Reader) (load view.Load) {
	for r.Next() {
		switch r.Number {
		case 1:
			load.PhysicalMemoryMB = r.Int32()
		case 2:
			load.VirtualMemoryMB = r.Int32()
		case 3:
			if cpu := r.Float(); cpu > 0 && cpu <= math.MaxFloat32 { // JSON has no NaN or infinity
				load.VCores = cpu
			}
		}
	}
	return load
}

// containerStatus is what the manager uses of a ContainerStatusProto.
type containerStatus struct {
	id                   yarnid.Container
	complete, localizing bool
	exit                 int32
	diagnostics          string // only if it is complete
	// measures is set if it has the attribute yarnpb.RealUseKey.
	measures bool
	use      view.RealUse
}

func readContainerStatus(r wire.Reader) (s containerStatus) {
	s.exit = yarnpb.Default_ContainerStatusProto_ExitStatus
	diagnostics := []byte(yarnpb.Default_ContainerStatusProto_Diagnostics)
	for r.Next() {
		switch r.Number {
		case 1: // container_id
			s.id = yarnpb.ReadContainerID(r.Message())
		case 2: // state
			s.complete = r.Int32() == int32(yarnpb.ContainerStateProto_C_COMPLETE)
		case 3: // diagnostics
			diagnostics = r.Bytes()
		case 4: // exit_status
			s.exit = r.Int32()
		case 7: // container_attributes
			if attribute := r.Message(); string(attribute.Find(1).Bytes()) == yarnpb.RealUseKey {
				s.measures = true
				s.use.PeakMemoryMB, s.use.CPUSeconds = yarnpb.ParseRealUse(r.Message().Find(2).Bytes())
			}
		case 8: // container_sub_state
			s.localizing = r.Int32() == int32(yarnpb.ContainerSubStateProto_CSS_SCHEDULED)
		}
	}
	if s.complete {
		s.diagnostics = string(diagnostics)
	}
	return s
}
