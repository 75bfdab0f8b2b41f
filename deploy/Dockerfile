# From the top of the checkout: docker build -f deploy/Dockerfile -t radiofix:0.1.0 .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/radiofix && /opt/radiofix/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim-bookworm
# Mosquitto is for `radiofix broker`. Debian keeps only its newest build, so it is not pinned.
RUN apt-get update \
	&& apt-get install -y --no-install-recommends mosquitto \
	&& rm -rf /var/lib/apt/lists/* \
	&& useradd --uid 10001 --home-dir /data radiofix \
	&& install -d -o radiofix -m 0700 /data /logins/worker /logins/dashboard /logins/bridge
COPY --from=build /opt/radiofix /opt/radiofix
ENV PATH=/opt/radiofix/bin:$PATH \
	RADIOFIX_DATA_DIR=/data
USER 10001
WORKDIR /data
ENTRYPOINT ["radiofix"]
CMD ["--help"]
