package harness

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
)

// Postgres starts Debian's PostgreSQL with an empty database, and returns its URL. SIGINT stops it.
func (c *Cluster) Postgres() (url string, p *Process) {
	c.t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	if len(found) == 0 {
		c.t.Fatalf("PostgreSQL is not installed; run .ci/install-peers")
	}
	bin, dir, address := filepath.Dir(found[0]), filepath.Join(c.Dir, c.unique("postgres")), FreeAddr(c.t)
	must(c.t, os.Mkdir(dir, 0o777))
	must(c.t, os.Chmod(dir, 0o777))
	command := func(program string, args ...string) *Cmd {
		line := append([]string{filepath.Join(bin, program)}, args...)
		if os.Getuid() == 0 { // it refuses to run as root
			line = slices.Concat([]string{"setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups", "--pdeathsig=keep"}, line)
		}
		return c.Command(line[0], line[1:]...).named(program)
	}
	command("initdb", "--pgdata", dir+"/data", "--username=heddle", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync").OK()
	url = "postgres://heddle@" + address + "/postgres?sslmode=disable"
	return url, command("postgres", "-D", dir+"/data", "-h", "127.0.0.1", "-p", Port(address), "-k", "").Serve(func() error {
		if c.Command(bin+"/pg_isready", "--dbname", url).Run().Status != 0 {
			return errors.New("PostgreSQL takes no connections")
		}
		return nil
	})
}
