# Debian's own programs, in place of the published images. The base has this machine's certificates.
ARG DEBIAN
FROM ${DEBIAN} AS python
RUN rm /etc/pip.conf
ENV PIP_CERT=/etc/ssl/certs/ca-certificates.crt SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt

FROM python AS services
RUN printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d && chmod +x /usr/sbin/policy-rc.d \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends nginx-light postgresql redis-server
COPY start-postgres redis-server redis-cli /usr/local/bin/
CMD ["start-postgres"]
