# The Home Assistant add-on; see config.yaml. For any other use there is deploy/Dockerfile.
FROM python:3.11-slim-bookworm
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source
ENV RADIOFIX_DATA_DIR=/data
CMD ["radiofix", "addon"]
