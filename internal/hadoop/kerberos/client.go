package kerberos

import (
	"fmt"
	"sync"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// Client obtains tickets as one principal. It is safe for concurrent use.
type Client struct {
	login func() (*client.Client, error)

	mu      sync.Mutex
	session *client.Client
}

// FromKeytab returns a client that logs in with a key, whenever it must.
func (r Realm) FromKeytab(p Principal, path string) *Client {
	return &Client{login: func() (*client.Client, error) {
		keys, err := loadKeytab(path)
		if err != nil {
			return nil, err
		}
		session := client.NewWithKeytab(p.name(), p.Realm, keys, r.config, client.DisablePAFXFAST(true))
		if err := session.Login(); err != nil {
			return nil, fmt.Errorf("cannot log in to Kerberos as %s with %s: %w", p, path, err)
		}
		return session, nil
	}}
}

// FromTicketCache returns a client that uses the tickets of kinit.
func (r Realm) FromTicketCache() *Client {
	return &Client{login: func() (*client.Client, error) {
		cache, err := loadTicketCache()
		if err != nil {
			return nil, err
		}
		session, err := client.NewFromCCache(cache, r.config, client.DisablePAFXFAST(true))
		if err == nil {
			err = session.Login() // which only checks that the ticket is still good
		}
		if err != nil {
			return nil, fmt.Errorf("the Kerberos ticket has expired or cannot be used; run kinit (%w)", err)
		}
		return session, nil
	}}
}

// Principal logs in if need be, and returns as whom.
func (c *Client) Principal() (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session == nil {
		if err := c.loginAgain(); err != nil {
			return "", err
		}
	}
	return c.session.Credentials.CName().PrincipalNameString() + "@" + c.session.Credentials.Realm(), nil
}

// Close stops renewing tickets.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session != nil {
		c.session.Destroy()
		c.session = nil
	}
}

func (c *Client) loginAgain() error {
	session, err := c.login()
	if err != nil {
		return err
	}
	if c.session != nil {
		c.session.Destroy()
	}
	c.session = session
	return nil
}

// ticket is what a client needs to authenticate to one service.
type ticket struct {
	messages.Ticket
	key    types.EncryptionKey
	client types.PrincipalName
	realm  string
}

// ticket logs in afresh after a failure, since the library never recovers by
// itself from a ticket that expired while the KDC was away.
func (c *Client) ticket(service Principal) (ticket, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session != nil {
		if t, err := c.request(service); err == nil {
			return t, nil
		}
	}
	if err := c.loginAgain(); err != nil {
		return ticket{}, err
	}
	return c.request(service)
}

func (c *Client) request(service Principal) (t ticket, err error) {
	t.client, t.realm = c.session.Credentials.CName(), c.session.Credentials.Realm()
	if t.Ticket, t.key, err = c.session.GetServiceTicket(service.name()); err != nil {
		return ticket{}, fmt.Errorf("cannot get a Kerberos ticket for %s: %w", service, err)
	}
	if service.Realm != "" && t.Realm != service.Realm {
		return ticket{}, fmt.Errorf("the Kerberos ticket for %s came from the realm %s; check [domain_realm] in krb5.conf", service, t.Realm)
	}
	return t, nil
}
