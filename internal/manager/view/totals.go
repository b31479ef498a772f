package view

// Totals sums the cluster's partitions.
func (c *Cluster) Totals() (total Resources, usage Usage) {
	for i := range c.Partitions {
		total = total.Add(c.Partitions[i].Total)
		usage.Grow(&c.Partitions[i].Usage)
	}
	return total, usage
}

// Measured is what containers really use, as opposed to what they were given.
type Measured struct {
	MemoryMB int64
	VCores   float64
}

// ContainerLoad sums what the active nodes measure of their containers.
func ContainerLoad(nodes []*Node) Measured {
	var sum Measured
	for _, node := range nodes {
		if node.State.Active() {
			sum.MemoryMB += int64(node.Utilization.Containers.PhysicalMemoryMB)
			sum.VCores += float64(node.Utilization.Containers.VCores)
		}
	}
	return sum
}
