package client

import (
	"context"
	"encoding/xml"
	"fmt"
	"strings"

	"heddle/internal/resource"
)

// HadoopLive is what a ResourceManager is doing now.
type HadoopLive struct {
	// Totals has the resources of each partition's nodes.
	Totals map[string]resource.Vector
	// Limits is empty under the Fair Scheduler.
	Limits []HadoopLimits
	// Apps has the ids of the applications that have not ended.
	Apps []string
}

// HadoopLimits are those of one queue in one partition.
type HadoopLimits struct {
	Queue, Partition             string
	Leaf                         bool
	Guaranteed, Maximum, AMLimit resource.Vector
	// AMShare is a fraction: 0.1 is 10%.
	AMShare float64
}

type hadoopResource struct {
	Amounts []struct {
		Name  string `xml:"name"`
		Value int64  `xml:"value"`
	} `xml:"resourceInformations>resourceInformation"`
}

func (r hadoopResource) vector(types resource.Types) (v resource.Vector) {
	for _, amount := range r.Amounts {
		if i, known := types.Index(amount.Name); known {
			v[i] = amount.Value
		}
	}
	return v
}

type hadoopQueue struct {
	Type       string        `xml:"type,attr"`
	Name       string        `xml:"queueName"`
	Children   []hadoopQueue `xml:"queues>queue"`
	Capacities []struct {
		Partition string         `xml:"partitionName"`
		AMPercent float64        `xml:"maxAMLimitPercentage"`
		Minimum   hadoopResource `xml:"effectiveMinResource"`
		Maximum   hadoopResource `xml:"effectiveMaxResource"`
	} `xml:"capacities>queueCapacitiesByPartition"`
	Usages []struct {
		Partition string         `xml:"partitionName"`
		AMLimit   hadoopResource `xml:"amLimit"`
	} `xml:"resources>resourceUsagesByPartition"`
}

// ReadHadoopLive reads the ResourceManager whose web UI is at server.
func (c *Client) ReadHadoopLive(ctx context.Context, server string, types resource.Types) (*HadoopLive, error) {
	var (
		nodes struct {
			XMLName xml.Name `xml:"nodes"`
			Nodes   []struct {
				Partition string         `xml:"nodeLabels"`
				Used      hadoopResource `xml:"usedResource"`
				Free      hadoopResource `xml:"availableResource"`
			} `xml:"node"`
		}
		scheduler struct {
			XMLName xml.Name    `xml:"scheduler"`
			Root    hadoopQueue `xml:"schedulerInfo"`
		}
		apps struct {
			XMLName xml.Name `xml:"apps"`
			IDs     []string `xml:"app>id"`
		}
	)
	for path, into := range map[string]any{
		"/nodes?states=RUNNING,DECOMMISSIONING": &nodes, "/scheduler": &scheduler, "/apps?states=SUBMITTED,ACCEPTED,RUNNING": &apps,
	} {
		if err := c.readXML(ctx, server, "/ws/v1/cluster"+path, into); err != nil {
			return nil, fmt.Errorf("%w; name the active ResourceManager", err)
		}
	}
	live := &HadoopLive{Totals: map[string]resource.Vector{}, Apps: apps.IDs}
	for _, n := range nodes.Nodes {
		live.Totals[n.Partition] = live.Totals[n.Partition].Add(n.Used.vector(types)).Add(n.Free.vector(types))
	}
	live.addQueues("root", scheduler.Root.Children, types)
	return live, nil
}

func (live *HadoopLive) addQueues(parent string, queues []hadoopQueue, types resource.Types) {
	for _, q := range queues {
		path := parent + "." + q.Name[strings.LastIndexByte(q.Name, '.')+1:]
		for _, c := range q.Capacities {
			limits := HadoopLimits{
				Queue: path, Partition: c.Partition, Leaf: strings.Contains(q.Type, "Leaf"),
				Guaranteed: c.Minimum.vector(types), Maximum: c.Maximum.vector(types), AMShare: c.AMPercent / 100,
			}
			for _, usage := range q.Usages {
				if usage.Partition == c.Partition {
					limits.AMLimit = usage.AMLimit.vector(types)
				}
			}
			live.Limits = append(live.Limits, limits)
		}
		live.addQueues(path, q.Children, types)
	}
}
