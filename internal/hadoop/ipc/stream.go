package ipc

import (
	"io"
	"net"
)

// Stream is an authenticated connection that is ready for the frames of calls.
// It signs or encrypts them, if the two sides agreed to.
type Stream struct {
	net.Conn
	in  frameReader
	out io.Writer
	id  []byte
}

func (s *Stream) Read(p []byte) (int, error)  { return s.in.Read(p) }
func (s *Stream) Write(p []byte) (int, error) { return s.out.Write(p) }

// Send writes a call, with an id from 0 up. One goroutine may send while another receives.
func (s *Stream) Send(id int32, protocol, method string, request []byte) error {
	var header [48]byte
	var methodHeader [128]byte
	return writeFrame(s, appendRequestHeader(header[:0], id, s.id), appendMethodHeader(methodHeader[:0], protocol, method), request)
}

// An Answer is the server's to one call.
type Answer struct {
	ID      int32
	Message []byte // valid until the next Receive
	Refusal error  // instead of a Message
}

// Receive reads the next answer, of at most limit bytes. After an error the stream is of no more use.
func (s *Stream) Receive(limit int) (Answer, error) {
	frame, err := s.in.next(limit)
	if err != nil {
		return Answer{}, err
	}
	header, body, err := cutResponseHeader(frame)
	switch {
	case err != nil:
		return Answer{}, err
	case header.fatal():
		return Answer{}, header.failure
	case header.failure != nil:
		return Answer{ID: header.call, Refusal: header.failure}, nil
	}
	message, _, err := cutMessage(body)
	return Answer{ID: header.call, Message: message, Refusal: err}, nil
}
