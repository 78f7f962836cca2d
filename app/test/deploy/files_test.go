//go:build deploy

package deploy

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// The containers' roots are read-only, and import and export keep their rows in /tmp.
func TestTheContainersHaveAWritableTmpOnDisk(t *testing.T) {
	t.Parallel()
	var compose struct {
		Services map[string]struct{ Volumes []string }
	}
	require.NoError(t, yaml.Unmarshal([]byte(read(t, shipped, "compose.yaml")), &compose))
	assert.Contains(t, compose.Services["likelock1"].Volumes, "/tmp")
	assert.Contains(t, compose.Services["likelock2"].Volumes, "/tmp")

	type object = map[string]any
	var deployment struct {
		Spec struct {
			Template struct {
				Spec struct {
					Volumes    []object
					Containers []struct {
						Mounts []object `yaml:"volumeMounts"`
					}
				}
			}
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(read(t, shipped, "kubernetes.yaml")), &deployment))
	pod := deployment.Spec.Template.Spec
	assert.Contains(t, pod.Containers[0].Mounts, object{"name": "tmp", "mountPath": "/tmp"})
	assert.Contains(t, pod.Volumes, object{"name": "tmp", "emptyDir": object{}})
}

// Unlike a container, the unit shares its ports with Prometheus and its exporters, which use 9090 to 9999.
func TestTheUnitLeavesThePortsOfPrometheusFree(t *testing.T) {
	t.Parallel()
	address := regexp.MustCompile(`LIKELOCK_METRICS_LISTEN=.*`).FindString(read(t, shipped, "likelock.service"))
	require.NotEmpty(t, address)
	assert.NotRegexp(t, `:9\d{3}$`, address)
}
