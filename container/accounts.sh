#!/bin/bash
# Installed as useradd and groupadd on a base that lacks them, for Dockerfiles that make a user of their own. The accounts have
# no password, so /etc/shadow needs no line.
set -euo pipefail
tool=${0##*/}

fail() {
  echo "$tool: $2" >&2
  exit "$1"
}

# find_number FILE KEY prints the number of the account with that name or number, or fails.
find_number() { awk -F : -v key="$2" '$1 == key || $3 == key { print $3; found = 1; exit } END { exit !found }' "$1"; }

# free_number FILE... prints a number that none of the files has. Those of system accounts are below 1000.
free_number() {
  awk -F : -v number="$first" -v step="$step" '{ used[$3] } END { while (number in used) number += step; print number }' "$@"
}

# check_account FILE NUMBER fails unless the file can take the name with that number.
check_account() {
  [[ $2 =~ ^(0|[1-9][0-9]*)$ ]] || fail 3 "invalid ID '$2'"
  if find_number "$1" "$name" > /dev/null; then fail 9 "'$name' already exists in $1"; fi
  if [[ -z $shares_number ]] && find_number "$1" "$2" > /dev/null; then fail 4 "the ID $2 already exists in $1"; fi
}

add_group() {
  if [[ -n $forces ]] && find_number /etc/group "$name" > /dev/null; then return; fi
  if [[ -z $gid ]] || { [[ -n $forces && -z $shares_number ]] && find_number /etc/group "$gid" > /dev/null; }; then
    gid=$(free_number /etc/group)
  fi
  check_account /etc/group "$gid"
  echo "$name:x:$gid:" >> /etc/group
}

add_user() {
  local group numbers=()
  uid=${uid:-$(free_number /etc/passwd /etc/group)} home=${home:-/home/$name}
  [[ $comment$home$shell != *[:$'\n']* ]] || fail 3 'a field may not have a colon or a line break'
  check_account /etc/passwd "$uid"
  for group in $gid ${groups//,/ }; do
    numbers+=("$(find_number /etc/group "$group")") || fail 6 "group '$group' does not exist"
  done
  if [[ -n $gid ]]; then
    gid=${numbers[0]} numbers=("${numbers[@]:1}")
  else
    find_number /etc/group "$uid" > /dev/null || gid=$uid
    add_group
  fi
  echo "$name:*:$uid:$gid:$comment:$home:$shell" >> /etc/passwd
  for group in "${numbers[@]}"; do
    sed -ri "/^[^:]*:[^:]*:$group:/ { s/[^:]\$/&,/; s/\$/$name/; }" /etc/group
  done
  if [[ -n $makes_home && ! -e $home ]]; then
    mkdir -p "$home"
    chown -h "$uid:$gid" "$home"
  fi
}

uid='' gid='' groups='' home='' comment='' shell=/bin/sh makes_home='' shares_number='' forces='' first=1000 step=1
short=g:orf long=gid:,non-unique,system,force
if [[ $tool == useradd ]]; then
  short=u:g:G:d:c:s:mMorlU
  long=uid:,gid:,groups:,home-dir:,comment:,shell:,create-home,no-create-home,non-unique,system,no-log-init,user-group
fi
options=$(getopt -n "$tool" -o "$short" -l "$long" -- "$@") ||
  fail 2 "this image's $tool has only the usual options: for the others, run 'apk add shadow' first"
eval "set -- $options"
while [[ $1 != -- ]]; do
  case $1 in
    -u | --uid) uid=$2 && shift ;;
    -g | --gid) gid=$2 && shift ;;
    -G | --groups) groups=$2 && shift ;;
    -d | --home-dir) home=$2 && shift ;;
    -c | --comment) comment=$2 && shift ;;
    -s | --shell) shell=$2 && shift ;;
    -m | --create-home) makes_home=true ;;
    -o | --non-unique) shares_number=true ;;
    -f | --force) forces=true ;;
    -r | --system) first=999 step=-1 ;;
  esac # the others ask for what happens anyway
  shift
done
[[ $# == 2 && $2 =~ ^[a-zA-Z_][a-zA-Z0-9_.-]*$ ]] || fail 2 "usage: $tool [OPTION...] NAME"
name=$2
if [[ $tool == useradd ]]; then add_user; else add_group; fi
