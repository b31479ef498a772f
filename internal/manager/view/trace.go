package view

// TraceFormat is the version of Trace's JSON.
const TraceFormat = 1

// Trace is the recent work of a cluster, in a form that `heddle simulate`
// replays. Its times are Unix milliseconds, and 0 stands for "not yet".
type Trace struct {
	Format int   `json:"heddleTrace"`
	Taken  int64 `json:"taken"`
	// Shared names the partitions that are not exclusive.
	Shared []string    `json:"sharedPartitions,omitempty"`
	Nodes  []TraceNode `json:"nodes"`
	Apps   []TraceApp  `json:"apps"`
}

// TraceNode is one usable node.
type TraceNode struct {
	Partition string    `json:"partition,omitempty"`
	Total     Resources `json:"total"`
}

// TraceApp is one application of a Trace.
type TraceApp struct {
	Name     string `json:"name"`
	User     string `json:"user"`
	Queue    string `json:"queue"`
	Priority int32  `json:"priority,omitempty"`
	Gang     int    `json:"gang,omitempty"`
	// Master is the size of the master's container, in Partition; nil if it is unmanaged.
	Master    *Resources `json:"master,omitempty"`
	Partition string     `json:"partition,omitempty"`

	Submitted int64 `json:"submitted"`
	// Started is when the first master got its container or, if unmanaged, was activated.
	Started  int64 `json:"started"`
	Finished int64 `json:"finished"`
	// Containers leaves the masters' own out.
	Containers []TraceContainer `json:"containers"`
}

// TraceContainer is one granted container of a Trace.
type TraceContainer struct {
	Size      Resources `json:"size"`
	Partition string    `json:"partition,omitempty"`
	Priority  int32     `json:"priority,omitempty"`
	// Asked is when the ask that it served last rose from nothing.
	Asked   int64 `json:"asked"`
	Granted int64 `json:"granted"`
	Ended   int64 `json:"ended"`
}
