package workflow

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestShippedWorkflowsLoad(t *testing.T) {
	require.Subset(t, Names(), []string{"code", "story", "patch", "files", "novel"})
	for _, name := range Names() {
		loaded, err := Load(name)
		require.NoError(t, err, name)
		assert.Equal(t, name, loaded.Workflow.Name)
	}
}
