package site

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"heddle/internal/hadoop/conf"
)

const (
	loopback      = "127.0.0.1"
	managerPrefix = "yarn.resourcemanager."
	haIDKey       = managerPrefix + "ha.id"
	haIDsKey      = managerPrefix + "ha.rm-ids"
)

// ManagerAddresses are the host:port pairs at which one manager is reached.
type ManagerAddresses struct {
	// ID is the manager's entry in yarn.resourcemanager.ha.rm-ids; empty without HA.
	ID                                     string
	Client, Scheduler, Tracker, Admin, Web string
}

// Endpoint is one of a manager's addresses, with the key that sets it.
type Endpoint struct {
	Key     string
	Address *string
	port    int
}

// Endpoints lists m's addresses: client, scheduler, tracker, admin and web.
func (m *ManagerAddresses) Endpoints(https bool) []Endpoint {
	web := Endpoint{m.key("webapp.address"), &m.Web, 8088}
	if https {
		web = Endpoint{m.key("webapp.https.address"), &m.Web, 8090}
	}
	return []Endpoint{
		{m.key("address"), &m.Client, 8032},
		{m.key("scheduler.address"), &m.Scheduler, 8030},
		{m.key("resource-tracker.address"), &m.Tracker, 8031},
		{m.key("admin.address"), &m.Admin, 8033},
		web,
	}
}

func (m *ManagerAddresses) key(name string) string {
	return strings.TrimSuffix(managerPrefix+name+"."+m.ID, ".")
}

// WebURL returns the base URL of an HTTP server of this site.
func (s *Site) WebURL(address string) string {
	if s.HTTPS {
		return "https://" + address
	}
	return "http://" + address
}

func (s *Site) readAddresses(r *conf.Reader) {
	web := r.Enum("yarn.http.policy", "HTTP_ONLY", "HTTP_ONLY", "HTTPS_ONLY", "HTTP_AND_HTTPS")
	if s.HTTPS = web == "HTTPS_ONLY"; web == "HTTP_AND_HTTPS" {
		r.Warnf("yarn.http.policy", "HTTP_AND_HTTPS serves only plain HTTP, as in Hadoop's YARN; write HTTPS_ONLY for TLS")
	}
	s.HA = r.Bool(managerPrefix+"ha.enabled", false)
	s.selfID = r.String(haIDKey, "")
	s.bindHost = r.String(managerPrefix+"bind-host", "")
	ids := []string{""}
	if s.HA {
		if ids = r.Strings(haIDsKey); len(ids) < 2 {
			r.Errorf(haIDsKey, "high availability needs two or more managers, such as rm1,rm2")
		}
		// Ambari leaves these beside the keys of each manager, and Hadoop passes over them too.
		r.MarkRead(managerPrefix + "hostname")
		for _, endpoint := range new(ManagerAddresses).Endpoints(s.HTTPS) {
			r.MarkRead(endpoint.Key)
		}
	}
	s.Managers = nil
	for _, id := range ids {
		s.Managers = append(s.Managers, readManagerAddresses(r, id, s.HTTPS))
	}
}

func readManagerAddresses(r *conf.Reader, id string, https bool) ManagerAddresses {
	m := ManagerAddresses{ID: id}
	hostKey := m.key("hostname")
	if id != "" && !r.Has(hostKey) && !r.Has(m.key("address")) {
		r.Errorf(haIDsKey, "lists %s, but nothing says where it is; set %s", id, hostKey)
	}
	host := r.String(hostKey, loopback)
	for _, endpoint := range m.Endpoints(https) {
		*endpoint.Address = ReadAddress(r, endpoint.Key, host, endpoint.port)
	}
	return m
}

// ReadAddress reads a host:port key. As in Hadoop, the port may be left out.
func ReadAddress(r *conf.Reader, key, defaultHost string, defaultPort int) string {
	fallback := net.JoinHostPort(defaultHost, strconv.Itoa(defaultPort))
	return conf.Get(r, key, fallback, func(text string) (string, error) {
		address := text
		if !strings.Contains(text, ":") {
			address = net.JoinHostPort(text, strconv.Itoa(defaultPort))
		}
		host, port, err := net.SplitHostPort(address)
		if err == nil {
			_, err = strconv.ParseUint(port, 10, 16)
		}
		if err != nil || host == "" || strings.ContainsAny(host, "/$ ") {
			return "", fmt.Errorf("%q is not an address: write host:port, as in %s", text, fallback)
		}
		return address, nil
	})
}

// Self returns the addresses of the manager that this process is to be. Under
// HA that is yarn.resourcemanager.ha.id, or else the one whose host is this machine.
func (s *Site) Self() (ManagerAddresses, error) {
	if !s.HA {
		return s.Managers[0], nil
	}
	mine := slices.DeleteFunc(slices.Clone(s.Managers), func(m ManagerAddresses) bool {
		if s.selfID != "" {
			return m.ID != s.selfID
		}
		return !isLocal(m.Client)
	})
	if len(mine) != 1 {
		return ManagerAddresses{}, conf.Problems{s.Locate(conf.Property{Key: haIDsKey}.Errorf("cannot tell which manager this is: set %s to one of these", haIDKey))}
	}
	return mine[0], nil
}

// isLocal reports whether this machine could listen on the host of address.
func isLocal(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	l, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	return err == nil && l.Close() == nil
}

// ManagerBindHost is yarn.resourcemanager.bind-host.
func (s *Site) ManagerBindHost() string { return s.bindHost }

// Resolve returns where to listen for the address that key sets: on bindHost if that
// is not empty. Beyond loopback it insists on Kerberos or on --trust-network.
func (s *Site) Resolve(key, address, bindHost string) (*net.TCPAddr, error) {
	if _, port, err := net.SplitHostPort(address); err == nil && bindHost != "" {
		address = net.JoinHostPort(bindHost, port)
	}
	at := conf.Property{Key: key}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, conf.Problems{s.Locate(at.Errorf("cannot listen on %s: %v; correct the host's name", address, err))}
	}
	if !resolved.IP.IsLoopback() && !s.TrustNetwork && !s.kerberos {
		return nil, conf.Problems{s.Locate(at.Errorf("refusing to listen on %s: without Kerberos, anyone who can reach that address "+
			"can run commands on the cluster under any name. Use a loopback address, set "+
			"hadoop.security.authentication to kerberos, or pass --trust-network if you trust every machine on the network", address))}
	}
	return resolved, nil
}

// Listen opens what Resolve returns.
func (s *Site) Listen(key, address, bindHost string) (net.Listener, error) {
	resolved, err := s.Resolve(key, address, bindHost)
	if err != nil {
		return nil, err
	}
	address = resolved.String()
	l, err := net.Listen("tcp", resolved.String())
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("cannot listen on %s: the address is already in use, perhaps by another heddle or by Hadoop; "+
			"stop that program, or change %s in yarn-site.xml", address, key)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s (%s): %w", address, key, err)
	}
	return newFairListener(l, connectionsPerHost), nil
}
