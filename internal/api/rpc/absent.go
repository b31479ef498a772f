package rpc

import (
	"google.golang.org/protobuf/types/known/emptypb"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/yarnpb"
)

const featureNotEnabled ipc.Class = "org.apache.hadoop.yarn.exceptions.YARNFeatureNotEnabledException"

// addAbsentFeatures answers as a Hadoop with each feature off does, since clients
// such as DistributedShell always ask, and go on only after that answer.
func (d *Servers) addAbsentFeatures() {
	answer := func(err error, methods ...string) {
		for _, method := range methods {
			ipc.Handle(d.Client, yarnpb.ClientProtocol, method, inTerm(d, func(*term, *ipc.Conn, *emptypb.Empty) (*emptypb.Empty, error) { return nil, err }))
		}
	}
	answer(featureNotEnabled.Errorf("Resource profile is not enabled: heddle does not support profiles; state a container's size instead"),
		"getResourceProfiles", "getResourceProfile")
	answer(ipc.YarnException.Errorf("Reservation is not enabled: heddle does not support the reservation system; submit to a queue with a guarantee"),
		"getNewReservation", "submitReservation", "updateReservation", "deleteReservation", "listReservations")
	// No node has attributes.
	answer(nil, "getClusterNodeAttributes", "getAttributesToNodes", "getNodesToAttributes")
}
