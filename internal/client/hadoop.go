package client

import (
	"cmp"
	"context"
	"encoding/xml"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"heddle/internal/hadoop/conf"
	"heddle/internal/policy"
	"heddle/internal/site"
)

// Hadoop is what a running ResourceManager says of itself.
type Hadoop struct {
	// Settings are its yarn.* keys that do not come from Hadoop's defaults.
	Settings *conf.Config
	// Policy is nil if the ResourceManager reads its policy from a file, which
	// it does not serve.
	Policy     *conf.Config
	Partitions []site.Partition
}

// ReadHadoop reads the ResourceManager whose web UI is at server.
func (c *Client) ReadHadoop(ctx context.Context, server string) (Hadoop, error) {
	var (
		h   Hadoop
		err error
	)
	if h.Partitions, err = c.hadoopPartitions(ctx, server); err != nil {
		return h, err
	}
	if h.Settings, err = c.hadoopProperties(ctx, server, "/conf"); err != nil {
		return h, err
	}
	if class, _ := h.Settings.Lookup("yarn.resourcemanager.scheduler.class"); strings.Contains(class.Value, "FairScheduler") {
		return h, fmt.Errorf("%s runs the Fair Scheduler; translate its fair-scheduler.xml with `heddle convert`", server)
	}
	h.Settings.DeleteFunc(func(p conf.Property) bool {
		return !strings.HasPrefix(p.Key, "yarn.") || strings.HasPrefix(p.Key, policy.Prefix) && p.File != "yarn-site.xml"
	})
	h.Policy, err = c.hadoopProperties(ctx, server, "/ws/v1/cluster/scheduler-conf")
	if hasStatus(err, http.StatusBadRequest) {
		return h, nil
	}
	return h, err
}

func (c *Client) readXML(ctx context.Context, server, path string, into any) error {
	answer, err := c.read(ctx, server, request{method: http.MethodGet, path: path, format: "application/xml"})
	if err == nil {
		err = conf.NewDecoder(answer).Decode(into)
	}
	if err != nil {
		return fmt.Errorf("cannot read %s%s: %w", server, path, err)
	}
	return nil
}

// hadoopProperties leaves out defaults, and the secrets that Hadoop has blanked.
// The File of each property is where Hadoop says that it came from.
func (c *Client) hadoopProperties(ctx context.Context, server, path string) (*conf.Config, error) {
	var document struct {
		XMLName    xml.Name `xml:"configuration"`
		Properties []struct {
			Name   string `xml:"name"`
			Value  string `xml:"value"`
			Source string `xml:"source"`
		} `xml:"property"`
	}
	if err := c.readXML(ctx, server, path, &document); err != nil {
		return nil, err
	}
	var properties []conf.Property
	for _, p := range document.Properties {
		if !strings.HasSuffix(p.Source, "-default.xml") && p.Value != "<redacted>" && p.Value != "******" {
			properties = append(properties, conf.Property{Key: p.Name, Value: p.Value, Source: conf.Source{File: p.Source}})
		}
	}
	slices.SortFunc(properties, func(a, b conf.Property) int { return cmp.Compare(a.Key, b.Key) })
	return conf.New(properties...), nil
}

type hadoopLabel struct {
	Name      string `xml:"name"`
	Exclusive bool   `xml:"exclusivity"`
}

func (c *Client) hadoopPartitions(ctx context.Context, server string) ([]site.Partition, error) {
	var labels struct {
		XMLName xml.Name      `xml:"nodeLabelsInfo"`
		Labels  []hadoopLabel `xml:"nodeLabelInfo"`
	}
	if err := c.readXML(ctx, server, "/ws/v1/cluster/get-node-labels", &labels); err != nil {
		return nil, err
	}
	var assignments struct {
		Entries []struct {
			Node   string        `xml:"key"`
			Labels []hadoopLabel `xml:"value>nodeLabelInfo"`
		} `xml:"nodeToLabels>entry"`
	}
	if err := c.readXML(ctx, server, "/ws/v1/cluster/get-node-to-labels", &assignments); err != nil {
		return nil, err
	}
	nodes := map[string][]string{}
	for _, entry := range assignments.Entries {
		for _, label := range entry.Labels {
			nodes[label.Name] = append(nodes[label.Name], strings.TrimSuffix(entry.Node, ":0"))
		}
	}
	var partitions []site.Partition
	for _, label := range labels.Labels {
		partitions = append(partitions, site.Partition{Name: label.Name, Exclusive: label.Exclusive, Nodes: withoutImplied(nodes[label.Name])})
	}
	slices.SortFunc(partitions, func(a, b site.Partition) int { return cmp.Compare(a.Name, b.Name) })
	return partitions, nil
}

// withoutImplied sorts nodes, and leaves out each host:port whose host is listed too.
func withoutImplied(nodes []string) []string {
	slices.Sort(nodes)
	return slices.DeleteFunc(slices.Clone(nodes), func(node string) bool {
		host, _, err := net.SplitHostPort(node)
		_, listed := slices.BinarySearch(nodes, host)
		return err == nil && listed
	})
}
