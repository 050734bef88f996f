package config

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const imageFile = "../../container/cassandra.yaml"

func readImageFile(t *testing.T) string {
	content, err := os.ReadFile(imageFile)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestTheImagesFileChangesNothing(t *testing.T) {
	got, err := Load(Sources{File: imageFile})
	if err != nil {
		t.Fatal(err)
	}
	// These spell out what a zero field stands for.
	want, _ := Load(Sources{})
	want.ClusterName, want.Port = "Test Cluster", "9042"
	want.Encryption.keys.path, want.Given = "conf/.keystore", got.Given
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got\n%+v, want\n%+v", got, want)
	}
}

// isHonoured asks the reader. It need not accept these values: to refuse one, it must have looked at it.
func isHonoured(t *testing.T, name string) bool {
	if _, isFixed := fixedValue(name); isFixed {
		return false
	}
	return !slices.ContainsFunc([]string{"true", "org.example.Class"}, func(value string) bool {
		properties := []string{"cassandra.config.allow_system_properties=true", "cassandra.settings." + name + "=" + value}
		c, err := Load(Sources{Properties: properties})
		if c == nil {
			t.Fatal(err)
		}
		return len(c.NoEffect)+len(c.Lacking) > 0 || err != nil && strings.Contains(err.Error(), "no such setting")
	})
}

func TestTheImagesFileHasEveryHonouredSetting(t *testing.T) {
	file, honoured := readImageFile(t), 0
	for name := range Listing(nil) {
		today, _ := modernize(name, "")
		if today != name || strings.HasSuffix(name, ".parameters") || !isHonoured(t, name) {
			continue
		}
		honoured++
		pattern := `(?m)^(# ?)?` + strings.ReplaceAll(name, ".", `:.*\n(#? .*\n)*#? +(# )?`) + ":"
		if !regexp.MustCompile(pattern).MatchString(file) {
			t.Errorf("%s lacks %s", imageFile, name)
		}
	}
	if honoured < 50 {
		t.Errorf("only %d settings seem to be honoured", honoured)
	}
}

func TestAPlaceholderCountsOnceItIsEdited(t *testing.T) {
	file := readImageFile(t)
	for _, line := range placeholders {
		if !strings.Contains(file, line+placeholderComment+"\n") {
			t.Errorf("%s lacks the placeholder %s", imageFile, line)
		}
	}
	edited := strings.NewReplacer(
		"num_tokens: 16"+placeholderComment, "num_tokens: 16", "_in_kb: 50", "_in_kb: 200", "warn_threshold: 5KiB", "warn_threshold: 7KiB",
	).Replace(file)
	c, err := Load(Sources{File: yamlFile(t, edited)})
	if err != nil || c.TokenCount != 16 || c.CQL.BatchFailBytes != 200<<10 || c.CQL.BatchWarnBytes != 7<<10 {
		t.Errorf("got %+v, %v", c, err)
	}
}
