# The members of `python -m experiments run`, which builds this with their sources as its context.

ARG ADKG_IMAGE=adkg
FROM ${ADKG_IMAGE}
USER root
# For the baseline. The image has no pip, so a throwaway environment lends one.
ARG GMPY2=gmpy2
RUN python3 -m venv /tmp/tools \
    && /tmp/tools/bin/pip install --no-cache-dir --only-binary :all: --target /opt/experiments \
        "${GMPY2}" \
    && rm -rf /tmp/tools
COPY experiments /opt/experiments/experiments
RUN chmod -R a+rX /opt/experiments && python3 -m compileall -q /opt/experiments/experiments
ENV PYTHONPATH=/opt/experiments
USER 10001:10001
ENTRYPOINT ["sleep", "infinity"]
