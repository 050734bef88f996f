package bulk

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cassd/cassd/compat/cqlsh/internal/render"
	"github.com/cassd/cassd/compat/cqlsh/internal/textfile"
)

// The names of the options, separated by spaces. Either direction accepts the other's, so that one list serves both.
const (
	CommonOptions = "boolstyle configfile datetimeformat decimalsep delimiter encoding escape header maxattempts null " +
		"quote ratefile reportfrequency thousandssep"
	FromOptions = "errfile ingestrate maxbatchsize maxinserterrors maxparseerrors maxrows requesttimeout skipcols skiprows ttl"
	ToOptions   = "begintoken doubleprecision endtoken floatprecision maxoutputsize pagesize pagetimeout"
	// workerOptions tune stock cqlsh's Python processes, and change no result.
	workerOptions = "childtimeout chunksize maxbackoffattempts maxinflightmessages maxpendingchunks maxrequests " +
		"minbatchsize numprocesses preparedstatements"
)

// options are a COPY's. A limit below zero is no limit.
type options struct {
	dialect  textfile.Dialect
	encoding textfile.Encoding
	style    render.Style
	header   bool
	attempts int
	report   time.Duration
	rateFile string

	errorFile                       string
	skipColumns                     []string
	skipRows, maxRows               int
	maxParseErrors, maxInsertErrors int
	batchRows, rowsPerSecond, ttl   int
	requestTimeout                  time.Duration

	beginToken, endToken  string
	pageSize, rowsPerFile int
	pageTimeout           time.Duration
}

// given merges the statement's options over those of the settings file.
func (j *Job) given() (map[string]string, error) {
	settings := j.Settings
	if path, ok := j.Options["configfile"]; ok {
		var err error
		if settings, err = textfile.ReadSettings(textfile.Expand(path)); err != nil {
			return nil, err
		} else if settings == nil {
			return nil, fmt.Errorf("CONFIGFILE %s does not exist", render.Quote(path))
		}
	}
	direction, table := "copy-"+strings.ToLower(j.direction()), strings.ToLower(":"+j.Keyspace+"."+j.Table)
	given := map[string]string{}
	for _, section := range []string{"copy", direction, "copy" + table, direction + table} {
		maps.Copy(given, settings[section])
	}
	maps.Copy(given, j.Options)
	return given, nil
}

func (j *Job) readOptions() error {
	given, err := j.given()
	if err != nil {
		return err
	}
	var unknown, idle []string
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if slices.Contains(strings.Fields(workerOptions), name) {
			idle = append(idle, strings.ToUpper(name))
		} else if !slices.Contains(strings.Fields(CommonOptions+" "+FromOptions+" "+ToOptions), name) {
			unknown = append(unknown, name)
		}
	}
	if len(unknown) > 0 {
		return fmt.Errorf("Unrecognized COPY %s options: %s", j.direction(), strings.Join(unknown, ", "))
	}
	if len(idle) > 0 {
		j.Warn("These options tune stock cqlsh's worker processes, and have no effect here: " + strings.Join(idle, ", "))
	}
	r := optionReader{given: given}
	j.options = options{
		dialect: r.dialect(), style: r.style(j.TimestampFormat), header: r.boolean("header"),
		attempts: r.number("maxattempts", 5, 1), report: r.seconds("reportfrequency", time.Second/4),
		rateFile: textfile.Expand(given["ratefile"]),

		errorFile:   textfile.Expand(r.text("errfile", "import_"+j.Keyspace+"_"+j.Table+".err")),
		skipColumns: commaList(given["skipcols"]), skipRows: r.number("skiprows", 0, 0), maxRows: r.number("maxrows", -1, -1),
		maxParseErrors: r.number("maxparseerrors", -1, -1), maxInsertErrors: r.number("maxinserterrors", 1000, -1),
		batchRows: min(r.number("maxbatchsize", defaultBatchRows, 1), math.MaxUint16), rowsPerSecond: r.number("ingestrate", -1, 1),
		ttl: r.number("ttl", -1, -1), requestTimeout: r.seconds("requesttimeout", time.Minute),

		beginToken: r.token("begintoken"), endToken: r.token("endtoken"),
		pageSize: min(r.number("pagesize", 1000, 1), math.MaxInt32), rowsPerFile: r.number("maxoutputsize", -1, -1),
	}
	j.pageTimeout = r.seconds("pagetimeout", max(j.Session.Config.RequestTimeout, time.Duration(j.pageSize)*time.Second/100))
	if name, ok := given["encoding"]; ok {
		j.encoding, err = textfile.FindEncoding(name)
		r.check("encoding", err == nil, fmt.Sprint(err))
	} else if !j.From && j.Path == "" {
		j.encoding = j.OutputEncoding
	}
	return errors.Join(r.faults...)
}

func commaList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

type optionReader struct {
	given  map[string]string
	faults []error
}

func (r *optionReader) check(name string, ok bool, rule string) {
	if !ok {
		r.faults = append(r.faults,
			fmt.Errorf("Invalid COPY option %s = %s: %s", strings.ToUpper(name), render.Quote(r.given[name]), rule))
	}
}

func (r *optionReader) text(name, fallback string) string {
	if text, ok := r.given[name]; ok {
		return text
	}
	return fallback
}

func (r *optionReader) number(name string, fallback, least int) int {
	text, ok := r.given[name]
	if !ok {
		return fallback
	}
	n, err := strconv.Atoi(text)
	r.check(name, err == nil && n >= least, fmt.Sprintf("it must be a whole number, at least %d", least))
	return n
}

func (r *optionReader) seconds(name string, fallback time.Duration) time.Duration {
	duration, err := time.ParseDuration(r.text(name, strconv.FormatFloat(fallback.Seconds(), 'f', -1, 64)) + "s")
	r.check(name, err == nil && duration > 0, "it must be a positive number of seconds")
	return duration
}

func (r *optionReader) boolean(name string) bool {
	b, err := strconv.ParseBool(strings.ToLower(r.text(name, "false")))
	r.check(name, err == nil, "it must be true or false")
	return b
}

func (r *optionReader) token(name string) string {
	digits := strings.TrimPrefix(r.given[name], "-")
	r.check(name, strings.Trim(digits, "0123456789") == "", "it must be a whole number")
	return r.given[name]
}

// character takes one character, or its escape, such as \t.
func (r *optionReader) character(name, fallback string, maxBytes int) string {
	text := r.text(name, fallback)
	if unescaped, err := strconv.Unquote(`"` + text + `"`); err == nil {
		text = unescaped
	}
	if utf8.RuneCountInString(text) != 1 || len(text) > maxBytes || text == "\n" || text == "\r" {
		r.check(name, false, "it must be one character, not a line end, and only a delimiter may be outside ASCII")
		return fallback
	}
	return text
}

func (r *optionReader) dialect() textfile.Dialect {
	d := textfile.Dialect{
		Delimiter: r.character("delimiter", ",", utf8.UTFMax),
		Quote:     r.character("quote", `"`, 1)[0], Escape: r.character("escape", `\`, 1)[0],
	}
	r.check("delimiter", d.Delimiter[0] != d.Quote && d.Delimiter[0] != d.Escape, "it must differ from QUOTE and ESCAPE")
	return d
}

func (r *optionReader) style(timestampFormat string) render.Style {
	s := render.Style{
		ForFile: true, Null: r.given["null"], TimestampFormat: r.text("datetimeformat", timestampFormat),
		FloatDigits:         min(r.number("floatprecision", 5, 0), render.MaxDigits),
		DoubleDigits:        min(r.number("doubleprecision", 12, 0), render.MaxDigits),
		FloatDigitsAreLeast: r.given["floatprecision"] == "", DoubleDigitsAreLeast: r.given["doubleprecision"] == "",
		DecimalSeparator: r.given["decimalsep"], ThousandsSeparator: r.given["thousandssep"],
	}
	decimal, thousands := s.Separators(false)
	r.check("thousandssep", decimal != thousands, "it must differ from DECIMALSEP")
	words := commaList(r.text("boolstyle", "True,False"))
	if len(words) != 2 || strings.EqualFold(words[0], words[1]) {
		r.check("boolstyle", false, "it must be a word for true, a comma and another for false")
		return s
	}
	s.True, s.False = words[0], words[1]
	return s
}
