package ipc

import "errors"

// ErrLater is what an InPlaceHandler returns for a call that it answers through a Later.
var ErrLater = errors.New("the call is answered later")

// Later is a call whose connection goes on to the next before it has its answer.
type Later struct {
	conn *Conn
	id   int32
}

// Later returns the call that the connection's InPlaceHandler is serving.
func (c *Conn) Later() Later { return Later{c, c.call} }

// Answer sends an encoded response. It blocks while the client does not read.
func (l Later) Answer(response []byte) { l.conn.send(responseHeader{call: l.id}, response) }
