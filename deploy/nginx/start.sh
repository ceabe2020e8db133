#!/bin/sh
# Runs nginx in the foreground with nginx.conf, as any user. It needs no more than sh and nginx.
#
#     NGINX_LISTEN     An address and a port, or a port.
#     NGINX_REPLICAS   Hartline's replicas, as HOST:PORT with spaces between.
#     NGINX_RESOLVER   A name server. With it, NGINX_REPLICAS is one name, whose addresses are followed as they change.
#     NGINX_TLS        A folder. If it has fullchain.pem and privkey.pem, the port has TLS.
#     NGINX_FOLDER     Where nginx may write.
set -eu

: "${NGINX_LISTEN:=127.0.0.1:2026}" "${NGINX_REPLICAS:?should be HOST:PORT}" "${NGINX_FOLDER:?should be a folder}"
certificate=${NGINX_TLS:-}/fullchain.pem
key=${NGINX_TLS:-}/privkey.pem

listen() {
    # A link that leads nowhere counts, so that a mistake stops nginx and does not turn TLS off.
    if [ -n "${NGINX_TLS:-}" ] && ls -d "$certificate" "$key" 2>/dev/null | grep -q .; then
        echo "listen $NGINX_LISTEN ssl; ssl_certificate \"$certificate\"; ssl_certificate_key \"$key\";"
    else
        echo "listen $NGINX_LISTEN;"
    fi
}

replicas() {
    if [ -n "${NGINX_RESOLVER:-}" ]; then
        echo "resolver $NGINX_RESOLVER valid=2s ipv6=off;"
        echo "map \$host \$replicas { default $NGINX_REPLICAS; }"
    else
        echo "upstream listed { zone listed 64k;"
        printf '    server %s fail_timeout=3s;\n' $NGINX_REPLICAS
        echo "}"
        echo "map \$host \$replicas { default listed; }"
    fi
}

mkdir -p "$NGINX_FOLDER"
cp "$(dirname "$0")/nginx.conf" "$NGINX_FOLDER/"
listen >"$NGINX_FOLDER/listen.conf"
replicas >"$NGINX_FOLDER/replicas.conf"
exec nginx -e stderr -p "$NGINX_FOLDER/" -c nginx.conf
