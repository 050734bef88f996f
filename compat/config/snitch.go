package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cassd/cassd/internal/text"
)

// placing is the way in which a snitch finds its own node's datacenter and rack.
type placing uint8

const (
	// byCloud is the zero value because it also serves a plug-in. cassd asks no metadata service, and reads the rack file.
	byCloud placing = iota
	byConstants
	byRackFile
	byTopologyFile
	byAddress
)

// snitches has Cassandra's snitches, and the providers that take their place in 6.0.
var snitches = map[string]placing{
	"SimpleSnitch": byConstants, "SimpleLocationProvider": byConstants,
	"GossipingPropertyFileSnitch": byRackFile, "RackDCFileLocationProvider": byRackFile,
	"PropertyFileSnitch": byTopologyFile, "TopologyFileLocationProvider": byTopologyFile,
	"RackInferringSnitch": byAddress,

	"Ec2Snitch": byCloud, "Ec2MultiRegionSnitch": byCloud, "Ec2LocationProvider": byCloud,
	"GoogleCloudSnitch": byCloud, "GoogleCloudLocationProvider": byCloud,
	"AzureSnitch": byCloud, "AzureCloudLocationProvider": byCloud,
	"AlibabaCloudSnitch": byCloud, "AlibabaCloudLocationProvider": byCloud,
	"CloudstackSnitch": byCloud, "CloudstackLocationProvider": byCloud,
}

const (
	simpleSnitchWarning = "As in Cassandra, SimpleSnitch ignores the datacenter and rack that were named: " +
		"set CASSANDRA_ENDPOINT_SNITCH=GossipingPropertyFileSnitch"
	cloudSnitchWarning = "cassd asks no metadata service and runs no plug-in, so with %s the datacenter and rack come from --dc and " +
		"--rack, from CASSANDRA_DC and CASSANDRA_RACK, or from cassandra-rackdc.properties"
)

// readPlace lets the variables beat whatever the snitch reads.
func (r *reader) readPlace(c *Config) {
	known := slices.Sorted(maps.Keys(snitches))
	snitch := cmp.Or(r.class("endpoint_snitch", known...), r.class("initial_location_provider", known...))
	c.Datacenter, c.Rack = r.text(datacenter), r.text(rack)
	if snitch == "" {
		return
	}
	var found place
	switch snitches[snitch] {
	case byConstants:
		if c.Datacenter != "" && c.Datacenter != "datacenter1" || c.Rack != "" && c.Rack != "rack1" {
			c.Datacenter, c.Rack = "", ""
			c.Warnings = append(c.Warnings, simpleSnitchWarning)
		}
	case byRackFile:
		properties := r.readProperties("cassandra-rackdc.properties")
		found = place{properties["dc"], properties["rack"]}
	case byTopologyFile:
		found = r.placeInTopologyFile()
	case byAddress:
		found = r.placeInAddress()
	case byCloud:
		properties := r.readProperties("cassandra-rackdc.properties")
		found.rack = properties["rack"]
		if region, suffix := cmp.Or(c.Datacenter, properties["dc"]), properties["dc_suffix"]; region != "" {
			c.Datacenter = strings.TrimSuffix(region, suffix) + suffix
		}
		c.Warnings = append(c.Warnings, fmt.Sprintf(cloudSnitchWarning, snitch))
	}
	c.Datacenter, c.Rack = cmp.Or(c.Datacenter, found.datacenter), cmp.Or(c.Rack, found.rack)
}

type place struct{ datacenter, rack string }

// ownAddress is the one by which a snitch knows this node, or "" if no source gives it.
func (r *reader) ownAddress() string {
	if address := r.settings["broadcast_address"].value; address != "" && address != automatic {
		return address
	}
	return r.settings["listen_address"].value
}

func (r *reader) placeInTopologyFile() place {
	lines, address := r.readProperties("cassandra-topology.properties"), r.ownAddress()
	port := cmp.Or(r.settings["storage_port"].value, "7000")
	datacenter, rack, _ := strings.Cut(cmp.Or(lines[address], lines[address+":"+port], lines["default"]), ":")
	return place{strings.TrimSpace(datacenter), strings.TrimSpace(rack)}
}

func (r *reader) placeInAddress() place {
	address, err := netip.ParseAddr(r.ownAddress())
	if err != nil {
		return place{}
	}
	octets := address.AsSlice()
	return place{strconv.Itoa(int(octets[1])), strconv.Itoa(int(octets[2]))}
}

// readProperties reads a file of Java properties beside cassandra.yaml. One that is not there counts as empty.
func (r *reader) readProperties(name string) map[string]string {
	if r.folder == "" {
		return nil
	}
	content, err := text.ReadFile(filepath.Join(r.folder, name), maxFileBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.faults = append(r.faults, err)
	}
	const separators, escapedColon = "=: \t", "\x00"
	properties := map[string]string{}
	for _, line := range strings.FieldsFunc(string(content), func(c rune) bool { return c == '\n' || c == '\r' }) {
		line = strings.ReplaceAll(strings.TrimSpace(line), `\:`, escapedColon)
		if end := strings.IndexAny(line, separators); end > 0 {
			key, value := line[:end], strings.TrimLeft(line[end:], separators)
			properties[strings.ReplaceAll(key, escapedColon, ":")] = strings.ReplaceAll(value, escapedColon, ":")
		}
	}
	return properties
}
