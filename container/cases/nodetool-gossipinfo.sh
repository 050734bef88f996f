# shellcheck shell=bash
serve
nodetool gossipinfo
