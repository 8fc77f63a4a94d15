# Quoting, variables, users and folders. /o and the settings are compared with buildah's.
ARG GLOBAL=global
FROM scratch AS base
ADD busybox.tar /
ENV PATH=/bin INHERITED=yes

FROM base
ARG GLOBAL
ARG GIVEN=default
ARG UNSET
ARG SHADOWED=arg
ENV SHADOWED=env A=one
ENV A=two B=$A C="x  $A \$ \"q\"" D='$A' E=a\ b \
    # a comment among continued lines
    F=${UNSET:-fallback} G=${A:+set}${UNSET:+never} H=\$A
ENV LEGACY some words $GLOBAL
LABEL "a label"="with $GIVEN" plain=1
RUN mkdir -m 777 /o && \
    echo "$GLOBAL,$GIVEN,${UNSET-none},$SHADOWED,$INHERITED,$B,$C,$D,$E,$F,$G,$H,$LEGACY" >/o/seen
RUN ["touch", "/o/$A stays"]
WORKDIR /o/$A
workdir deeper
RUN pwd >here
USER user
RUN echo "$(id -u) $(id -g) $HOME" >/o/user
USER 4242:50
RUN echo "$(id -u) $(id -g)" >/o/number
USER root
SHELL ["/bin/env", "VIA=shell", "/bin/sh", "-c"]
RUN echo $VIA >/o/shell
EXPOSE 80 53/udp
ENTRYPOINT ["sleep"]
CMD ["1000"]
