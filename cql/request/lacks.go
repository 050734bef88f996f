package request

import "github.com/cassd/cassd/internal/failure"

// Lacks are the features that the settings switch on and cassd does not have. A statement that needs one is told so, and not
// that the feature is switched off.
type Lacks struct {
	CDC, TransientReplication, DropCompactStorage bool
	// Partitioner is the one that was asked for, if that is not Murmur3Partitioner.
	Partitioner string
}

// LackError refuses a statement that needs a feature which a setting asks for.
func LackError(feature, setting string) error {
	return failure.Invalidf("This statement needs %s, which cassd lacks, although the setting %s asks for it", feature, setting)
}
