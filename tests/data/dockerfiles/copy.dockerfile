# COPY and ADD. What lands in /o is compared with buildah's result.
FROM scratch AS base
ADD busybox.tar /

FROM base AS maker
RUN mkdir -p /made/deep && echo one >/made/one && echo two >/made/deep/two && \
    chown 5:6 /made/one && chmod 4711 /made/one && ln -s deep/two /made/link

FROM base
COPY --chown=12:34 --chmod=640 a b flat /o/several/
COPY a /o/renamed
COPY dir /o/folder
COPY b /o/folder
COPY *.txt dir/sub/?.c /o/wild/
COPY ["with space", "/o/json/"]
COPY --chown=user:staff dir/ /o/named/
COPY --chown=77 a /o/number
COPY link /o/followed
COPY . /o/context/
ADD pack.tar.gz /o/unpacked/
COPY pack.tar.gz /o/packed/
ADD a /o/added
COPY --from=maker /made /o/from-name
COPY --from=1 /made/o* /o/from-number/
WORKDIR /o/relative
COPY a .
COPY b ../beside
