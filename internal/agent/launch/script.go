package launch

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/agent/account"
)

// Script returns launch_container.sh. As in Hadoop, neither the application's
// variables nor its commands are escaped, and the commands are evaluated twice:
// the quoting of Spark and MapReduce depends on that.
func (c *Container) Script() string {
	return fmt.Sprintf("%sexec %s -c \"%s\"\n", c.preamble(), bash, c.expand(strings.Join(c.Commands, " ")))
}

// preamble is the part of the script that sets up the environment.
func (c *Container) preamble() string {
	var script strings.Builder
	script.WriteString("#!/bin/bash\nset -o pipefail -e\n")
	own := c.ownVariables()
	for _, v := range c.Inherited {
		if _, set := own[v.Name]; !set {
			// An image's own value wins over the node's.
			fmt.Fprintf(&script, "export %s=${%s:-%s}\n", v.Name, v.Name, quote(v.Value))
		}
	}
	for _, v := range c.NodeEnv {
		delete(own, v.Name)
		fmt.Fprintf(&script, "export %s=%s\n", v.Name, quote(v.Value))
	}
	delete(own, "JVM_PID")
	script.WriteString("export JVM_PID=\"$$\"\n")
	for _, name := range dependencyOrder(own) {
		fmt.Fprintf(&script, "export %s=\"%s\"\n", name, own[name])
	}
	return script.String()
}

// ownVariables are the application's, with the operator's appended to them.
func (c *Container) ownVariables() map[string]string {
	own := make(map[string]string, len(c.Env)+len(c.AdminEnv))
	for name, value := range c.Env {
		own[name] = c.expand(value)
	}
	for _, v := range c.AdminEnv {
		if before, set := own[v.Name]; set {
			own[v.Name] = before + ":" + c.expand(v.Value)
		} else {
			own[v.Name] = c.expand(v.Value)
		}
	}
	return own
}

var reference = regexp.MustCompile(`\$\{?#?([A-Za-z_][A-Za-z0-9_]*)`)

// dependencyOrder sorts variables so that each follows those it refers to.
func dependencyOrder(variables map[string]string) []string {
	var order []string
	seen := make(map[string]bool, len(variables))
	var visit func(name string)
	visit = func(name string) {
		value, defined := variables[name]
		if !defined || seen[name] {
			return
		}
		seen[name] = true
		for _, match := range reference.FindAllStringSubmatch(value, -1) {
			visit(match[1])
		}
		order = append(order, name)
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		visit(name)
	}
	return order
}

// expand replaces Hadoop's placeholders.
func (c *Container) expand(text string) string {
	if strings.Contains(text, "<ADD_OPENS>") {
		text = strings.ReplaceAll(text, "<ADD_OPENS>", c.addOpens())
	}
	for _, pair := range [][2]string{{"<LOG_DIR>", c.LogDir}, {"<CPS>", ":"}, {"{{", "$"}, {"}}", ""}} {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}

// addOpens returns the flags that MapReduce needs on Java 17 and later. Java 8
// refuses them, so the container's own Java decides.
func (c *Container) addOpens() string {
	home := c.Env["JAVA_HOME"]
	for _, v := range c.Inherited {
		if v.Name == "JAVA_HOME" {
			home = cmp.Or(home, v.Value)
		}
	}
	if home == "" { // the command then runs /bin/java
		java, _ := filepath.EvalSymlinks("/bin/java")
		home = filepath.Dir(filepath.Dir(java))
	}
	home = strings.NewReplacer("{{PWD}}", c.WorkDir, "${PWD}", c.WorkDir, "$PWD", c.WorkDir).Replace(home)
	if !filepath.IsAbs(home) {
		home = filepath.Join(c.WorkDir, home)
	}
	if javaVersion(c.Account, home) < 17 {
		return ""
	}
	return "--add-opens=java.base/java.lang=ALL-UNNAMED --add-exports=java.base/sun.net.dns=ALL-UNNAMED --add-exports=java.base/sun.net.util=ALL-UNNAMED"
}

var releaseVersion = regexp.MustCompile(`(?m)^JAVA_VERSION="(\d+)`)

// javaVersion returns the first number of a Java installation's version, or 0.
func javaVersion(reader *account.Account, home string) int {
	file, err := reader.Open(filepath.Join(home, "release"))
	if err != nil {
		return 0
	}
	defer file.Close()
	release, _ := io.ReadAll(io.LimitReader(file, 64<<10))
	match := releaseVersion.FindSubmatch(release)
	if match == nil {
		return 0
	}
	version, _ := strconv.Atoi(string(match[1]))
	return version
}

// quote makes text one literal word for the shell.
func quote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
