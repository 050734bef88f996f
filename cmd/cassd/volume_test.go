package main

import "testing"

func TestAFoldersVolumeIsItsInnermostMount(t *testing.T) {
	const mounts = "overlay / overlay rw 0 0\n/dev/sda /data/fast ext4 rw 0 0\n" +
		"/dev/sda /data ext4 rw 0 0\n/dev/sda /my\\040disk ext4 rw 0 0\n"
	for folder, want := range map[string]string{
		"/data": "/data", "/data/cassandra/": "/data", "/data/fast/x": "/data/fast", "/my disk/x": "/my disk",
		"/database": "", "data": "", "": "",
	} {
		if got := volumeOf(folder, mounts); got != want {
			t.Errorf("%q is on %q, want %q", folder, got, want)
		}
	}
}
