package harness

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// ZooKeeper starts an ensemble from Hadoop's jars, and has the conf folder's managers keep
// their state in it. With a KDC, it accepts SASL too. options are further lines of zoo.cfg.
func (c *Cluster) ZooKeeper(members int, kdc *KDC, options ...string) (servers []*Process) {
	c.t.Helper()
	options = append(options, "tickTime=500", "initLimit=60", "syncLimit=10", "maxSessionTimeout=60000", "forceSync=no",
		"admin.enableServer=false", "clientPortAddress=127.0.0.1")
	jvm := []string{"-Xms64m", "-Xmx400m", "-Dzookeeper.jmx.log4j.disable=true"}
	if kdc != nil {
		admin := c.Command("/usr/sbin/kadmin.local")
		admin.Stdin = fmt.Sprintf("addprinc -randkey zookeeper/localhost\nktadd -k %s zookeeper/localhost\n", kdc.Keytab("zookeeper"))
		admin.OK()
		options = append(options, "authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider",
			"kerberos.removeHostFromPrincipal=true", "kerberos.removeRealmFromPrincipal=true")
		jvm = append(jvm, c.JAAS("Server", "zookeeper/localhost", kdc.Keytab("zookeeper")))
	}
	var addrs []string
	for id := range members {
		if addrs = append(addrs, FreeAddr(c.t)); members > 1 {
			options = append(options, fmt.Sprintf("server.%d=%s:%s", id+1, FreeAddr(c.t), Port(FreeAddr(c.t))))
		}
	}
	for id, addr := range addrs {
		member := c.Fork("zookeeper")
		member.JVM = append(member.JVM, jvm...)
		must(c.t, os.WriteFile(filepath.Join(member.Dir, "myid"), fmt.Append(nil, id+1), 0o644))
		config := member.WriteFile("zoo.cfg", fmt.Sprintf("dataDir=%s\nclientPort=%s\n%s\n", member.Dir, Port(addr), strings.Join(options, "\n")))
		servers = append(servers, member.Java("org.apache.zookeeper.server.quorum.QuorumPeerMain", config).Serve(Listening(addr)))
	}
	for id, server := range servers {
		server.Await("a quorum", ZooKeeperServing(addrs[id]))
	}
	c.Set("hadoop.zk.address", strings.Join(addrs, ","), "yarn.resourcemanager.recovery.enabled", "true",
		"yarn.resourcemanager.store.class", "org.apache.hadoop.yarn.server.resourcemanager.recovery.ZKRMStateStore")
	return servers
}

// ZooKeeperServing returns a condition that holds while a server is part of a quorum.
func ZooKeeperServing(addr string) func() error {
	return func() error {
		conn, err := net.DialTimeout("tcp", addr, time.Second)
		if err != nil {
			return err
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(5 * time.Second))
		_, _ = io.WriteString(conn, "srvr")
		if answer, _ := io.ReadAll(conn); !strings.Contains(string(answer), "Mode: ") {
			return fmt.Errorf("%s says %q", addr, answer)
		}
		return nil
	}
}

// JAAS returns the flag with which a JVM's ZooKeeper "Client" or "Server" logs in to Kerberos.
func (c *Cluster) JAAS(section, principal, keytab string) string {
	return "-Djava.security.auth.login.config=" + c.WriteFile(section+".jaas", fmt.Sprintf(
		"%s { com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true keyTab=%q principal=%q; };\n",
		section, keytab, principal+"@"+Realm))
}
