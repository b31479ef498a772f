// Command heddle shares a cluster among teams, in place of Hadoop YARN's
// ResourceManager and NodeManager.
package main

import (
	"os"

	"heddle/internal/cli"
)

func main() { os.Exit(cli.Main()) }
