package rpc

import (
	"errors"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/manager"
	"heddle/internal/manager/loop"
	"heddle/internal/manager/store"
)

// classes are the refusals that Hadoop's clients act on. Any other is sent as a
// plain YarnException, which they neither retry nor take for a reason to fail over.
var classes = []struct {
	refusal error
	class   ipc.Class
}{
	{loop.ErrStopped, ipc.Standby},
	{store.ErrDeposed, ipc.Standby},
	{manager.ErrBusy, ipc.Retriable},
	{manager.ErrAppNotFound, ipc.ApplicationNotFound},
	{manager.ErrAttemptNotFound, ipc.AttemptNotFound},
	{manager.ErrContainerNotFound, ipc.ContainerNotFound},
	{manager.ErrNotRegistered, ipc.MasterNotRegistered},
	{manager.ErrInvalidMasterRequest, ipc.InvalidMasterCall},
	{manager.ErrInvalidResource, ipc.InvalidAsk},
	{manager.ErrInvalidLabel, ipc.InvalidLabel},
	{manager.ErrInvalidBlacklist, ipc.InvalidBlacklist},
	{manager.ErrInvalidRelease, ipc.InvalidRelease},
}

// exception gives an error the Java class that Hadoop would.
func exception(err error) error {
	if err == nil {
		return nil
	}
	for _, c := range classes {
		if errors.Is(err, c.refusal) {
			return c.class.Errorf("%v", err)
		}
	}
	if errors.Is(err, manager.ErrDenied) {
		// Hadoop wraps it like this, and scripts look for the name.
		return ipc.YarnException.Errorf("%s: %v", string(ipc.AccessControl), err)
	}
	return err
}

func unsupported(feature, instead string) error {
	return ipc.YarnException.Errorf("heddle does not support %s; %s", feature, instead)
}
