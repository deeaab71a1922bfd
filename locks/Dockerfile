# Adds one lock's libraries to an image. `reams images` applies it once for each lock, with the
# wheels fetched beforehand and no network, so a change to one lock leaves those before it alone.
ARG BASE
ARG PARENT

# A stage of its own keeps the wheels out of the result.
FROM ${BASE} AS install
ARG TAG
LABEL reams.stage=${TAG}
COPY . /wheels
RUN python3 -m venv /tmp/pip \
 && python3 -m venv --without-pip /opt/venv \
 && /tmp/pip/bin/python -m pip --python /opt/venv/bin/python install --quiet --no-compile \
      --no-index --find-links /wheels --no-deps --require-hashes -r /wheels/requirements.txt
# A run's file system is read-only, so what is not compiled now is compiled at every import.
# Some libraries hold a file for a newer Python, which cannot be compiled and is never imported.
RUN python3 -m compileall -qq -j 0 -x /tests/ /opt/venv/lib || true

FROM ${PARENT}
LABEL reams.image=libraries
# The pinned base comes with its standard library not compiled.
RUN python3 -m compileall -qq -j 0 -x 'site-packages|/tests?/' \
      "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')" || true
COPY --from=install /opt/venv /opt/venv
