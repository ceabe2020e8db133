# Packaged programs, in place of the published images. The base has this machine's certificates.
ARG DEBIAN
FROM ${DEBIAN} AS python
RUN rm /etc/pip.conf && printf '#!/bin/sh\nexit 101\n' | install /dev/stdin /usr/sbin/policy-rc.d
ENV PIP_CERT=/etc/ssl/certs/ca-certificates.crt SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt

FROM python AS nginx
RUN apt-get update && apt-get install -y --no-install-recommends nginx-light

FROM python AS redis
RUN apt-get update && apt-get install -y --no-install-recommends redis-server

FROM python AS postgres
RUN useradd --uid 999 postgres
COPY postgres /postgres
COPY start-postgres /postgres/bin/
ENV PATH=/postgres/bin:$PATH PGDATA=/var/lib/postgresql/data
STOPSIGNAL SIGINT
CMD ["start-postgres"]
