# shellcheck shell=bash
# Dockerfiles and copies of older entry points call these as Debian has them.
[ "$(hostname --ip-address)|$(hostname -I)|$(hostname)" = '192.0.2.71|192.0.2.71 |cassandra' ]
[ "$(printf '\n\na\n\n\n\nb\n\nc\n\n\n' | cat -s | tr '\n' /)" = /a//b//c// ]
fails cat -s /missing

groupadd -g 4000 loaders
useradd -u 4001 -g loaders loader --create-home
useradd -rms /bin/bash -G loaders,cassandra service
useradd -G 4000 plain
[ "$(id loader)" = 'uid=4001(loader) gid=4000(loaders) groups=4000(loaders)' ]
[ "$(id -u service) $(id -gn service) $(id -u plain) $(id -g plain)" = '998 service 1000 1000' ]
grep -qx 'loaders:x:4000:service,plain' /etc/group
[ "$(owner /home/loader) $(owner /home/service)" = '4001 998' ]
[ ! -e /home/plain ]

accounts=$(cat /etc/passwd /etc/group)
groupadd -f loaders
fails groupadd loaders
fails groupadd --gid=4000 others
fails useradd -u 4001 other
fails useradd -G missing other
fails useradd -c a:b other
fails useradd --expiredate 2030-01-01 other
[ "$(cat /etc/passwd /etc/group)" = "$accounts" ]
