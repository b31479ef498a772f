package zookeeper

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager/record"
)

// Folder is where Hadoop keeps its node labels: a mirror of them, and a log of later changes.
type Folder interface {
	// ReadFile fails with fs.ErrNotExist if there is no such file.
	ReadFile(name string) ([]byte, error)
	// ReplaceFile writes a file whole, or not at all.
	ReplaceFile(name string, data []byte) error
}

const mirrorFile, editsFile = "nodelabel.mirror", "nodelabel.editlog"

// The kinds of entry in the log.
const (
	editAdd = iota
	editAssign
	editRemove
)

// readLabels returns nil if the folder has no mirror. logged says that the log has entries.
func readLabels(folder Folder) (labels *record.Labels, logged bool, err error) {
	mirror, err := folder.ReadFile(mirrorFile)
	if errors.Is(err, fs.ErrNotExist) {
		mirror, err = folder.ReadFile(mirrorFile + ".old") // Hadoop stopped between two renames
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	labels = &record.Labels{Exclusive: map[string]bool{}, Nodes: map[string]string{}}
	in := bytes.NewReader(mirror)
	if err = applyEdit(labels, editAdd, in); err == nil && in.Len() > 0 {
		err = applyEdit(labels, editAssign, in)
	}
	if err != nil {
		return nil, false, unusable{fmt.Errorf("%s cannot be read: %w", mirrorFile, err)}
	}
	edits, err := folder.ReadFile(editsFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, false, err
	}
	for in, err = bytes.NewReader(edits), nil; err == nil; {
		var kind int32
		if err = binary.Read(in, binary.BigEndian, &kind); err == nil {
			err = applyEdit(labels, kind, in)
		}
	}
	// A last entry that is cut short was never acknowledged.
	if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, false, unusable{fmt.Errorf("%s cannot be read: %w", editsFile, err)}
	}
	return labels, len(edits) > 0, nil
}

func applyEdit(labels *record.Labels, kind int32, in *bytes.Reader) error {
	var (
		add    yarnpb.AddToClusterNodeLabelsRequestProto
		assign yarnpb.ReplaceLabelsOnNodeRequestProto
		remove yarnpb.RemoveFromClusterNodeLabelsRequestProto
	)
	edit, known := map[int32]proto.Message{editAdd: &add, editAssign: &assign, editRemove: &remove}[kind]
	if !known {
		return fmt.Errorf("it has an entry of the unknown kind %d", kind)
	}
	if err := (protodelim.UnmarshalOptions{MaxSize: 64 << 20}).UnmarshalFrom(in, edit); err != nil {
		return err
	}
	for _, name := range add.DeprecatedNodeLabels {
		labels.Exclusive[name] = true
	}
	for _, label := range add.NodeLabels {
		labels.Exclusive[label.GetName()] = label.GetIsExclusive()
	}
	for _, name := range remove.NodeLabels {
		delete(labels.Exclusive, name)
		maps.DeleteFunc(labels.Nodes, func(_, partition string) bool { return partition == name })
	}
	assignNodes(labels.Nodes, assign.NodeToLabels)
	return nil
}

// assignNodes follows Hadoop, where port 0 stands for a host, and overrides what its nodes had.
func assignNodes(nodes map[string]string, entries []*yarnpb.NodeIdToLabelsProto) {
	hosts := map[string]bool{}
	for _, entry := range entries {
		if id := entry.GetNodeId(); id.GetPort() == 0 {
			hosts[id.GetHost()] = true
		}
	}
	if len(hosts) > 0 {
		maps.DeleteFunc(nodes, func(node, _ string) bool { return hosts[yarnpb.NewNodeID(node).GetHost()] })
	}
	slices.SortStableFunc(entries, func(a, b *yarnpb.NodeIdToLabelsProto) int {
		return int(a.GetNodeId().GetPort() - b.GetNodeId().GetPort())
	})
	for _, entry := range entries {
		node, partition := strings.TrimSuffix(entry.GetNodeId().Node(), ":0"), strings.Join(entry.NodeLabels, "")
		if delete(nodes, node); partition != nodes[entry.GetNodeId().GetHost()] {
			nodes[node] = partition
		}
	}
}

// writeLabels first folds the log into the mirror, as Hadoop would otherwise replay it over the new labels.
func writeLabels(folder Folder, labels *record.Labels) error {
	old, logged, err := readLabels(folder)
	if err != nil {
		return err
	}
	if logged {
		if err := folder.ReplaceFile(mirrorFile, encodeMirror(old)); err != nil {
			return err
		}
		if err := folder.ReplaceFile(editsFile, nil); err != nil {
			return err
		}
	}
	return folder.ReplaceFile(mirrorFile, encodeMirror(labels))
}

func encodeMirror(labels *record.Labels) []byte {
	var add yarnpb.AddToClusterNodeLabelsRequestProto
	var assign yarnpb.ReplaceLabelsOnNodeRequestProto
	for _, name := range slices.Sorted(maps.Keys(labels.Exclusive)) {
		add.NodeLabels = append(add.NodeLabels, &yarnpb.NodeLabelProto{Name: &name, IsExclusive: new(labels.Exclusive[name])})
	}
	for _, node := range slices.Sorted(maps.Keys(labels.Nodes)) {
		entry := &yarnpb.NodeIdToLabelsProto{NodeId: yarnpb.NewNodeID(node)}
		if partition := labels.Nodes[node]; partition != "" {
			entry.NodeLabels = []string{partition}
		}
		assign.NodeToLabels = append(assign.NodeToLabels, entry)
	}
	var mirror bytes.Buffer
	_, _ = protodelim.MarshalTo(&mirror, &add) // a buffer takes everything
	_, _ = protodelim.MarshalTo(&mirror, &assign)
	return mirror.Bytes()
}
