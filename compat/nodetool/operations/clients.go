package operations

import (
	"cmp"
	"crypto/tls"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/frontend"
)

const undefined = "undefined"

func (r *run) clientStats() error {
	clients := r.Server.Clients()
	slices.SortFunc(clients, func(a, b frontend.Client) int { return a.Address.Compare(b.Address) })
	if len(clients) > 0 && (r.Has(nodetool.EachClientOption) || r.Has(nodetool.ClientOptionsOption)) {
		r.printClients(clients)
	}
	counts := map[string]int{}
	for _, client := range clients {
		counts[userOf(client)]++
	}
	r.printf("Total connected clients: %d\n\n", len(clients))
	rows := [][]string{{"User", "Connections"}}
	mostFirst := func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }
	for _, user := range slices.SortedFunc(maps.Keys(counts), mostFirst) {
		rows = append(rows, []string{user, strconv.Itoa(counts[user])})
	}
	r.printTable(rows)
	return nil
}

func userOf(client frontend.Client) string {
	if !client.Ready {
		return undefined
	}
	return printable(cmp.Or(client.Role, "anonymous"))
}

// maxCellRunes bounds what one client adds to the padding of every row.
const maxCellRunes = 1000

// printable keeps what a client has sent from steering the operator's terminal.
func printable(text string) string {
	runes := []rune(text)
	runes = runes[:min(len(runes), maxCellRunes)]
	for i, character := range runes {
		if !unicode.IsPrint(character) {
			runes[i] = '?'
		}
	}
	return string(runes)
}

func (r *run) printClients(clients []frontend.Client) {
	rows := [][]string{
		{"Address", "SSL", "Cipher", "Protocol", "Version", "User", "Keyspace", "Requests", "Driver-Name", "Driver-Version"},
	}
	if r.Has(nodetool.ClientOptionsOption) {
		rows[0] = append(rows[0], "Client-Options")
	}
	for _, client := range clients {
		cipher, protocol := undefined, undefined
		if client.TLS != nil {
			cipher = tls.CipherSuiteName(client.TLS.CipherSuite)
			protocol = strings.Replace(tls.VersionName(client.TLS.Version), " ", "v", 1)
		}
		var options []string
		for _, name := range slices.Sorted(maps.Keys(client.Options)) {
			options = append(options, name+"="+client.Options[name])
		}
		row := []string{
			"/" + client.Address.String(), strconv.FormatBool(client.TLS != nil), cipher, protocol, strconv.Itoa(int(client.Version)),
			userOf(client), client.Keyspace, strconv.FormatInt(client.Requests, 10),
			printable(cmp.Or(client.Options["DRIVER_NAME"], undefined)), printable(cmp.Or(client.Options["DRIVER_VERSION"], undefined)),
			printable(strings.Join(options, ", ")),
		}
		rows = append(rows, row[:len(rows[0])])
	}
	r.printTable(rows)
	r.printf("\n")
}
