package sim

import (
	"fmt"
	"strings"
	"testing"
)

// A day of 1,000 nodes with a million containers, busy enough that work waits.
func BenchmarkDay(b *testing.B) {
	workload := "nodes 1000x memory=64Gi,vcores=16\n"
	keys := []string{"root.a.capacity=100", "root.b.capacity=0", "maximum-am-resource-percent=0.2", "resource-calculator=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"}
	var queues []string
	for q := range 10 {
		queues = append(queues, fmt.Sprint("q", q))
		keys = append(keys, fmt.Sprintf("root.a.q%d.capacity=10", q), fmt.Sprintf("root.a.q%d.minimum-user-limit-percent=25", q))
		workload += fmt.Sprintf(`
			app job%[1]d user=a%[1]d,b%[1]d,c%[1]d,d%[1]d queue=q%[1]d at=%[1]dm every=7m times=200
			  run 450x memory=%[2]dGi,vcores=1 for=5m..35m
			  then 50x memory=8Gi,vcores=2 for=5m..15m`, q, 2+q%4)
	}
	keys = append(keys, "root.a.queues="+strings.Join(queues, ","))
	for b.Loop() {
		r := run(b, workload, Options{}, keys...)
		if summary := r.Summary(); len(r.Unfinished) > 0 || !strings.HasSuffix(summary, " 1000000 containers") {
			b.Fatal(summary, r.Unfinished)
		}
		b.ReportMetric(r.Seconds/3600, "simulated-hours")
		b.ReportMetric(r.Utilization[1].Percent, "%vcores")
	}
}

// Each user who comes gets a queue, which changes the guarantee of every other.
func BenchmarkQueueForEachUser(b *testing.B) {
	for _, users := range []int{100, 1000, 2000} {
		b.Run(fmt.Sprint(users), func(b *testing.B) {
			workload := "nodes 1000x memory=128Gi,vcores=32\n"
			for u := range users {
				workload += fmt.Sprintf("app job%[1]d user=u%[1]d at=%[1]ds\n  run 1x for=2h\n", u)
			}
			for b.Loop() {
				r := run(b, workload, Options{}, "root.b.auto-queue-creation-v2.enabled=true", "root.b.auto-queue-creation-v2.max-queues=100000",
					"root.b.auto-queue-creation-v2.leaf-template.maximum-applications=100", "queue-mappings=u:%user:root.b.%user")
				if len(r.Unfinished) > 0 {
					b.Fatal(r.Unfinished)
				}
			}
		})
	}
}
