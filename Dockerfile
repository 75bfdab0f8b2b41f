# The Home Assistant add-on; see config.yaml. For any other use there is deploy/Dockerfile.
FROM python:3.11-slim-bookworm
RUN --mount=target=/source python /source/deploy/addon/install.py
ENV RADIOFIX_DATA_DIR=/data
CMD ["radiofix", "addon"]
