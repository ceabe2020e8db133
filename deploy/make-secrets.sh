#!/bin/sh
# Makes the passwords of PostgreSQL and Redis at the first start, and writes each in the forms that its readers take.
set -eu
umask 027
cd /secrets

# put FILE TEXT. A reader never sees half of it.
put() {
    printf '%s\n' "$2" >"$1.new"
    sync "$1.new"
    mv "$1.new" "$1"
}

for service in postgres redis; do
    if [ ! -s $service/password ]; then
        password=$(python3 -c 'import secrets; print(secrets.token_hex(32))')
        put $service/password "$password"
    fi
done
put postgres/url "postgresql://hartline:$(cat postgres/password)@postgres/hartline"
put redis/url "redis://:$(cat redis/password)@redis"
put redis/redis.conf "requirepass $(cat redis/password)"
