// Package version says which build of heddle this is.
package version

import "runtime/debug"

// Number is heddle's release.
const Number = "0.1.0"

// Hadoop is the release of Hadoop whose protocols heddle speaks.
const Hadoop = "3.4.2"

// Revision returns the commit that this binary was built from, if it is known.
func Revision() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return setting.Value
			}
		}
	}
	return ""
}

// String returns the release, with the commit if it is known.
func String() string {
	if revision := Revision(); revision != "" {
		return Number + "+" + revision[:min(len(revision), 12)]
	}
	return Number
}
