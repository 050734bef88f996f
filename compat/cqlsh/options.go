package cqlsh

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/cassd/cassd/compat/cqlsh/internal/render"
	"github.com/cassd/cassd/compat/cqlsh/internal/textfile"
)

// Options are the shell's settings. LoadOptions gives the defaults, and flags then change them.
type Options struct {
	Host, Port, Keyspace           string
	Username, Password             string
	CredentialsFile                string
	SSL                            bool
	ProtocolVersion                int // 0 for the newest
	CQLVersion, Encoding           string
	ConnectSeconds, RequestSeconds int

	// NamesHost and NamesPort say that a variable or the cqlshrc has given the Host or the Port.
	NamesHost, NamesPort bool

	// File and Execute replace the standard input. At most one is set.
	File, Execute string
	TTY, Color    bool
	NoHistory     bool
	// StrictSource lets a failure in a file run by SOURCE decide the exit code, which in stock cqlsh it does not.
	StrictSource bool

	settings     textfile.Settings
	getenv       func(name string) string
	style        render.Style
	historyFile  string
	maxTraceWait time.Duration
}

// Defaults are the settings that depend on where the shell runs.
type Defaults struct {
	Getenv     func(name string) string
	Warn       func(line string)
	TTY, Color bool
}

const usualSettings = "~/.cassandra/cqlshrc"

// LoadOptions reads the cqlshrc at path, or else the user's, and then the environment.
func LoadOptions(path string, defaults Defaults) (Options, error) {
	file := textfile.Expand(cmp.Or(path, usualSettings))
	settings, err := textfile.ReadSettings(file)
	if err != nil {
		return Options{}, err
	} else if settings == nil && path != "" {
		defaults.Warn(fmt.Sprintf("Warning: the cqlshrc %s does not exist, so %s is used in its place.", path, usualSettings))
		return LoadOptions("", defaults)
	}
	r, getenv := settingsReader{Settings: settings}, defaults.Getenv
	o := Options{
		Host:            cmp.Or(getenv("CQLSH_HOST"), settings["connection"]["hostname"], "127.0.0.1"),
		Port:            cmp.Or(getenv("CQLSH_PORT"), settings["connection"]["port"], "9042"),
		NamesHost:       getenv("CQLSH_HOST") != "" || settings["connection"]["hostname"] != "",
		NamesPort:       getenv("CQLSH_PORT") != "" || settings["connection"]["port"] != "",
		Keyspace:        settings["authentication"]["keyspace"],
		CredentialsFile: cmp.Or(settings["authentication"]["credentials"], filepath.Join(filepath.Dir(file), "credentials")),
		SSL:             r.boolean("connection", "ssl", false),
		ProtocolVersion: r.number("protocol", "version", 0),
		CQLVersion:      settings["cql"]["version"],
		Encoding:        cmp.Or(settings["ui"]["encoding"], "utf-8"),
		ConnectSeconds:  r.number("connection", "timeout", 5),
		RequestSeconds:  r.number("connection", "request_timeout", 10),
		TTY:             r.boolean("ui", "tty", defaults.TTY),
		Color:           r.boolean("ui", "color", defaults.Color),
		NoHistory:       r.boolean("history", "disabled", false),

		settings: settings, getenv: getenv,
		historyFile:  textfile.Expand(cmp.Or(getenv("CQL_HISTORY"), "~/.cassandra/cqlsh_history")),
		maxTraceWait: r.seconds("tracing", "max_trace_wait", 10*time.Second),
		style: render.Style{
			Null: "null", True: "True", False: "False", Zone: r.zone(getenv("TZ")),
			FloatDigits:  min(r.number("ui", "float_precision", 5), render.MaxDigits),
			DoubleDigits: min(r.number("ui", "double_precision", 5), render.MaxDigits),
			TimestampFormat: cmp.Or(settings["ui"]["time_format"], getenv("CQLSH_DEFAULT_TIMESTAMP_FORMAT"),
				render.DefaultTimestampFormat),
		},
	}
	r.check("auth_provider", "classname", cmp.Or(settings["auth_provider"]["classname"], plainAuth) == plainAuth,
		plainAuth+", since no other kind of login is supported")
	if err := errors.Join(r.faults...); err != nil {
		return Options{}, fmt.Errorf("%s: %w", file, err)
	}
	return o, nil
}

const plainAuth = "PlainTextAuthProvider"

// findLogin fills in what the flags left out, from the credentials file and then from the cqlshrc.
func (o *Options) findLogin(warn func(string)) error {
	path := textfile.Expand(o.CredentialsFile)
	var saved textfile.Settings
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
		warn(fmt.Sprintf("Warning: %s is not used, because other users can read it. Run chmod 600 on it.", path))
	} else if saved, err = textfile.ReadSettings(path); err != nil {
		return err
	}
	for _, section := range []map[string]string{
		saved["plain_text_auth"], o.settings["authentication"], saved[strings.ToLower(plainAuth)], o.settings["auth_provider"],
	} {
		o.Username, o.Password = cmp.Or(o.Username, section["username"]), cmp.Or(o.Password, section["password"])
	}
	return nil
}

type settingsReader struct {
	textfile.Settings
	faults []error
}

func (r *settingsReader) check(section, key string, ok bool, rule string) {
	if !ok {
		r.faults = append(r.faults, fmt.Errorf("%s in [%s] is %q, and must be %s", key, section, r.Settings[section][key], rule))
	}
}

func (r *settingsReader) number(section, key string, fallback int) int {
	n, err := strconv.ParseInt(cmp.Or(r.Settings[section][key], strconv.Itoa(fallback)), 10, 32)
	r.check(section, key, err == nil && n >= 0, "a whole number")
	return int(n)
}

func (r *settingsReader) seconds(section, key string, fallback time.Duration) time.Duration {
	if r.Settings[section][key] == "" {
		return fallback
	}
	duration, err := time.ParseDuration(r.Settings[section][key] + "s")
	r.check(section, key, err == nil, "a number of seconds")
	return duration
}

func (r *settingsReader) boolean(section, key string, fallback bool) bool {
	switch strings.ToLower(r.Settings[section][key]) {
	case "":
		return fallback
	case "true", "yes", "on", "1":
		return true
	case "false", "no", "off", "0":
		return false
	}
	r.check(section, key, false, "true or false")
	return false
}

// zone prefers TZ, unless that holds a rule and not a name. With neither it is UTC.
func (r *settingsReader) zone(tz string) *time.Location {
	if zone, err := time.LoadLocation(tz); err == nil && tz != "" {
		return zone
	}
	zone, err := time.LoadLocation(r.Settings["ui"]["timezone"])
	r.check("ui", "timezone", err == nil, "a name such as Europe/Paris")
	return zone
}
