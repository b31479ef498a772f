package kerberos

import (
	"errors"

	"heddle/internal/hadoop/sasl"
)

// A SASL exchange opens a context, and then agrees on protection in two signed
// messages: the server's offer and the client's choice (RFC 4752).

// agreement is the part that both sides share.
type agreement struct {
	accepted sasl.Protections
	chosen   sasl.Protection
	layer    *layer
}

// say sends levels, and 64 KiB as the largest message this side wants.
func (a *agreement) say(levels sasl.Protection) ([]byte, error) {
	return a.layer.Wrap([]byte{byte(levels), 1, 0, 0})
}

// hear picks from the peer's levels. A user that the client may add is
// ignored: Hadoop names users in the connection's context.
func (a *agreement) hear(token []byte) error {
	message, err := a.layer.Unwrap(token)
	if err != nil {
		return err
	}
	if len(message) < 4 {
		return errors.New("GSSAPI: the message on protection is cut short")
	}
	a.chosen, err = a.accepted.Choose(sasl.Protection(message[0]))
	return err
}

func (a *agreement) Layer() sasl.Layer {
	switch a.chosen {
	case sasl.Authentication:
		return nil
	case sasl.Privacy:
		a.layer.flags |= flagSealed
	}
	return a.layer
}

type gssServer struct {
	agreement
	acceptor *Acceptor
	client   *string
	offered  bool
}

// Accept starts the server's side of an exchange, which sets *client to the
// client's principal.
func (a *Acceptor) Accept(accepted sasl.Protections, client *string) sasl.Exchange {
	return &gssServer{agreement: agreement{accepted: accepted}, acceptor: a, client: client}
}

func (s *gssServer) Step(in []byte) ([]byte, bool, error) {
	if s.offered {
		err := s.hear(in)
		return nil, err == nil, err
	}
	if s.layer == nil {
		open, err := s.acceptor.accept(in)
		if err != nil {
			return nil, false, err
		}
		*s.client = open.client
		if s.layer, err = newLayer(open.key, flagFromAcceptor, open.sent, open.receive); err != nil || open.reply != nil {
			return open.reply, false, err
		}
	}
	s.offered = true
	offer, err := s.say(s.accepted.Mask())
	return offer, false, err
}

type gssClient struct {
	agreement
	ticket  ticket
	opening *initiation
}

// Initiate starts the client's side of an exchange with a service.
func (c *Client) Initiate(service Principal, accepted sasl.Protections) (sasl.Exchange, error) {
	t, err := c.ticket(service)
	if err != nil {
		return nil, err
	}
	return &gssClient{agreement: agreement{accepted: accepted}, ticket: t}, nil
}

func (c *gssClient) Step(in []byte) (out []byte, done bool, err error) {
	switch {
	case c.opening == nil:
		c.opening, out, err = c.ticket.initiate()
	case c.layer == nil:
		c.layer, err = c.opening.finish(in)
	default:
		if err = c.hear(in); err == nil {
			out, err = c.say(c.chosen)
		}
		done = err == nil
	}
	return out, done, err
}
