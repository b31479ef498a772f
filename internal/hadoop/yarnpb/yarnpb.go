// Package yarnpb holds the messages of YARN's protocols, and converts their
// identifiers and resources to heddle's own types.
//
// The .proto files declare only what heddle uses. Message names, field numbers
// and types are Hadoop's; the file names and the proto package are not, because
// the HDFS client registers Hadoop's own in the same process. After changing
// one, run go generate.
package yarnpb

//go:generate go run ./generate

// The names under which Hadoop's clients call each service.
const (
	ClientProtocol  = "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB"
	MasterProtocol  = "org.apache.hadoop.yarn.api.ApplicationMasterProtocolPB"
	AgentProtocol   = "org.apache.hadoop.yarn.api.ContainerManagementProtocolPB"
	TrackerProtocol = "org.apache.hadoop.yarn.server.api.ResourceTrackerPB"
	AdminProtocol   = "org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocolPB"
	HAProtocol      = "org.apache.hadoop.ha.HAServiceProtocol"
)
