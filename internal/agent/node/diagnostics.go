package node

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/agent/cgroup"
	"heddle/internal/agent/launch"
	"heddle/internal/agent/launch/shim"
)

const (
	tailBytes = 4096
	maxTails  = 3
	notFound  = 127 // bash's status for a command that does not exist
	sigkilled = 128 + 9
)

// explain turns the status of a container's command into the container's end.
func (n *Node) explain(c *container, status int, launcherKilled bool) End {
	r := n.snapshot(c)
	// After a kill, even if the command went on to succeed, part of its work is lost.
	switch limit := r.Grant.memoryBytes(); {
	case launcherKilled && n.engine.LimitMemory:
		return End{OverPhysical, overLimit(*r.Grant, "physical", limit, limit)}
	case launcherKilled:
		return n.shortage(*r.Grant)
	case r.Placed.Cgroup.OOMKill() != cgroup.NotKilled:
		return n.oomKilled(*r.Grant, r.Placed.Cgroup.Usage())
	case status == 0:
		return End{}
	}
	text := fmt.Sprintf("Container exited with a non-zero exit code %d. ", status)
	switch {
	case status == shim.Lost:
		text += "Unless the command chose that code itself, its shim was killed or the machine restarted. "
	case status == notFound && slices.ContainsFunc(r.Program.Commands, func(word string) bool { return strings.Contains(word, "JAVA_HOME") }):
		text += fmt.Sprintf("The command uses JAVA_HOME, which is %q for containers on %s; unless the application sets it, it comes from the agent's environment. ",
			cmp.Or(r.Program.Env["JAVA_HOME"], os.Getenv("JAVA_HOME")), n.ID())
	case n.Settings.Launcher != "" && r.Placed.Engine == "":
		text += fmt.Sprintf("That is the status of the launcher %s. ", n.Settings.Launcher)
	}
	return End{status, strings.ToValidUTF8(text, "\uFFFD") + n.errorTails(c)}
}

// errorTails quotes the ends of the logs in which a cause is likely to be.
func (n *Node) errorTails(c *container) string {
	owner := n.describe(c.app).Account
	described, _ := n.Logs.Describe(c.id, owner)
	var tails []string
	for _, file := range described.Files {
		if file.Size > 0 && len(tails) < maxTails && (file.Name == launch.StderrFile || strings.Contains(file.Name, "stderr")) {
			tail := n.Logs.Tail(c.id, file.Name, owner, tailBytes)
			if _, whole, _ := strings.Cut(tail, "\n"); file.Size > tailBytes && len(whole) > tailBytes/2 {
				tail = whole // from the start of a line
			}
			tails = append(tails, fmt.Sprintf("\nLast %d bytes of %s :\n%s", tailBytes, file.Name, tail))
		}
	}
	return strings.ToValidUTF8(strings.Join(tails, ""), "\uFFFD")
}

func (n *Node) oomKilled(g Grant, usage cgroup.Usage) End {
	if usage.OOMKill == cgroup.NodeShortage {
		return n.shortage(g)
	}
	return End{OverPhysical, overLimit(g, "physical", usage.PeakMemory, g.memoryBytes())}
}

// shortage is not OverPhysical, at which Spark tells the user to ask for more memory.
func (n *Node) shortage(g Grant) End {
	text := fmt.Sprintf("The node %s ran out of memory, and its kernel killed a process of container %s. ", n.ID(), g.ID)
	if n.Settings.Limits.KernelMemory {
		text += fmt.Sprintf("The container was within its limit of %s. ", formatBytes(g.memoryBytes()))
	}
	return End{sigkilled, text + "The node offers more than it has free: see yarn.nodemanager.resource.memory-mb."}
}

// overLimit has the words that Spark looks for. kind is "physical" or "virtual".
func overLimit(g Grant, kind string, used, limit int64) string {
	return fmt.Sprintf("Container %s is running beyond the '%s' memory limit. Current usage: %s of %s %s memory used. Killing container.",
		g.ID, strings.ToUpper(kind), formatBytes(used), formatBytes(limit), kind)
}

// formatBytes stops at GB, the largest unit that Spark's pattern knows.
func formatBytes(bytes int64) string {
	amount, unit := float64(bytes)/(1<<20), "MB"
	if bytes >= 1<<30 {
		amount, unit = amount/1024, "GB"
	}
	return strings.TrimSuffix(strconv.FormatFloat(amount, 'f', 1, 64), ".0") + " " + unit
}
