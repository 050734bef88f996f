package image

import (
	"fmt"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
)

// User is who a process runs as.
type User struct {
	UID, GID int
	Home     string
}

// FindUser reads USER or USER:GROUP, each a name or a number, as Docker's --user does.
func FindUser(text string) (User, error) {
	name, group, hasGroup := strings.Cut(text, ":")
	found, err := user.Lookup(name)
	if _, notNumber := strconv.ParseUint(name, 10, 31); notNumber == nil {
		found, err = user.LookupId(name)
		if err != nil {
			found, err = &user.User{Uid: name, Gid: "0", HomeDir: "/"}, nil
		}
	}
	if err != nil {
		return User{}, err
	}
	if !hasGroup {
		group = found.Gid
	} else if named, err := user.LookupGroup(group); err == nil {
		group = named.Gid
	}
	gid, err := strconv.ParseUint(group, 10, 31)
	if err != nil {
		return User{}, fmt.Errorf("unknown group %s", group)
	}
	uid, err := strconv.Atoi(found.Uid)
	return User{UID: uid, GID: int(gid), Home: found.HomeDir}, err
}

// CurrentUser describes the process's user for a message, as in "cassandra (999:999)".
func CurrentUser() string {
	numbers := fmt.Sprintf("%d:%d", os.Geteuid(), os.Getegid())
	if known, err := user.LookupId(strconv.Itoa(os.Geteuid())); err == nil {
		return known.Username + " (" + numbers + ")"
	}
	return numbers
}

// addedGroups returns the groups that the container was given, as by group_add, without those that come with being root.
func addedGroups() []int {
	groups, _ := os.Getgroups() // none is the safe answer
	var ofRoot []string
	if root, err := user.LookupId("0"); err == nil {
		ofRoot, _ = root.GroupIds()
	}
	return slices.DeleteFunc(groups, func(gid int) bool { return gid == 0 || slices.Contains(ofRoot, strconv.Itoa(gid)) })
}
