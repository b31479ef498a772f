package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"heddle/internal/version"
)

func newVersion(*globals) *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print heddle's version", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		platform := runtime.GOOS + "/" + runtime.GOARCH
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), map[string]string{
				"version": version.Number, "revision": version.Revision(), "hadoop": version.Hadoop,
				"go": runtime.Version(), "platform": platform,
			})
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "heddle %s (%s, %s), speaking the protocols of Hadoop %s\n",
			version.String(), runtime.Version(), platform, version.Hadoop)
		return err
	}
	return cmd
}
