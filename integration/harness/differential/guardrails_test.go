package differential

import (
	"path/filepath"
	"strings"
	"testing"
)

// A script named PROFILE or PROFILE-MORE was recorded under PROFILE.yaml.
func TestGuardrailsAnswerAsRecorded(t *testing.T) {
	for name, script := range readScripts(t, "guardrails") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			profile, _, _ := strings.Cut(name, "-")
			config, err := GuardedConfig(filepath.Join("testdata", "guardrails", profile+".yaml"))
			if err != nil {
				t.Fatal(err)
			}
			differences, err := Replay(script, start(t, config))
			if err != nil {
				t.Fatal(err)
			}
			for _, difference := range differences {
				t.Errorf("%s\n%s", difference.Step().Text, difference.Answers())
			}
		})
	}
}
