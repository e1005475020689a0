package main

import "github.com/spf13/cobra"

func (a *app) debugCommands() []*cobra.Command {
	return []*cobra.Command{a.checkoutCommand(), a.forkCommand(), a.exportCommand(), a.importCommand()}
}
