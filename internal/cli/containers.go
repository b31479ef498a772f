package cli

import (
	"github.com/spf13/cobra"

	"heddle/internal/client/job"
)

// containerCommands are what the containers of `heddle run` call.
func containerCommands() []*cobra.Command {
	command := func(name string, run func(*cobra.Command, *job.Job) error) *cobra.Command {
		return &cobra.Command{Use: name, Hidden: true, RunE: func(cmd *cobra.Command, _ []string) error {
			j, err := job.FromEnvironment()
			if err != nil {
				return err
			}
			return run(cmd, j)
		}}
	}
	return []*cobra.Command{
		command(job.MasterCommand, func(cmd *cobra.Command, j *job.Job) error {
			return j.RunMaster(cmd.Context(), cmd.OutOrStdout())
		}),
		command(job.RankCommand, func(cmd *cobra.Command, j *job.Job) error {
			status, err := j.Exec()
			cmd.PrintErrf("heddle: %v\n", err)
			return exitStatus(status)
		}),
	}
}
