//go:build !unix

package cqlsh

// assumeWidth has nothing to do where a console always has a size.
func assumeWidth() (takeBack func()) { return func() {} }
