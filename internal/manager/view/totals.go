package view

// Totals sums the cluster's partitions.
func (c *Cluster) Totals() (total Resources, usage Usage) {
	for i := range c.Partitions {
		total = total.Add(c.Partitions[i].Total)
		usage.Grow(&c.Partitions[i].Usage)
	}
	return total, usage
}

// Measured is what nodes really use, as opposed to what they have handed out.
type Measured struct{ MemoryMB, VCores int64 }

// NodeLoad sums how busy the active nodes' machines are, each as a part of what it offers.
func NodeLoad(nodes []*Node) Measured {
	var sum Measured
	for _, n := range nodes {
		if load := n.Utilization.Node; n.State.Active() {
			sum.MemoryMB += int64(float64(load.PhysicalMemoryMB) / float64(n.Machine.MemoryMB) * float64(n.Total.Memory()))
			sum.VCores += int64(float64(load.VCores) / float64(n.Machine.Cores) * float64(n.Total.VCores()))
		}
	}
	return sum
}
