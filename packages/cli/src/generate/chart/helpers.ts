// The chart's named templates. "values" checks what a schema cannot, and resolves the values into what manifests hold.
import { yamlText } from '../../yaml-text.js';
import { canRunSeveral, certificateVolume, deploymentDefaults, EXIT_SECONDS } from '../deployment.js';
import type { Installation } from '../installation.js';
import { METRICS_ENDPOINT, seriesSelector } from '../monitoring.js';
import { fixedSite, HelmText, labelsOf } from '../site.js';
import { chartKeys, namespaceVariables, refusals } from './config.js';
import { grantsText } from './roles.js';
import { block, templateName } from './template-text.js';
import type { ChartValues } from './values.js';

export function helpersText(installation: Installation, values: ChartValues): string {
  const named = (name: string) => templateName(installation.spec.name, name);
  const define = (name: string, body: string) => `\n${block(`define ${named(name)}`, body)}`;
  const resolution = [
    `$facts := include ${named('facts')} . | fromYaml`,
    DEFAULTS,
    NAMES,
    IMAGE,
    ...(installation.webhooks ? [WEBHOOKS] : []),
    POD,
    LEASE,
    VARIABLES,
    BUDGET,
    ...(installation.spec.http.enabled ? [monitoring(installation)] : []),
    'toJson $values',
  ];
  return [
    define('values', actions(resolution.join('\n'))),
    define('json', actions(JSON_FOR_YAML)),
    define('grants', grantsText(installation)),
    define('facts', yamlText(factsOf(installation, values))),
  ].join('');
}

/** Makes each line an action, or a comment if it begins with "#". None of them prints white space. */
function actions(lines: string): string {
  return (
    lines.replaceAll(/^( *)(\S.*)$/gm, (_, indent: string, line: string) =>
      line.startsWith('# ') ? `${indent}{{- /* ${line.slice(2)} */}}` : `${indent}{{- ${line} }}`,
    ) + '\n'
  );
}

/** What the templates know of this operator. */
function factsOf(installation: Installation, values: ChartValues): object {
  const { spec } = installation;
  const { port, terminationGracePeriodSeconds, env = [], volumes, volumeMounts } = deploymentDefaults(spec);
  const { leaseDuration, renewDeadline, retryPeriod } = spec.leaderElection;
  return {
    name: spec.name,
    labels: labelsOf(spec),
    canRunSeveral: canRunSeveral(spec),
    leaseName: spec.leaderElection.name,
    leaseTimings: { leaseDuration, renewDeadline, retryPeriod },
    webhooks: installation.webhooks && { name: spec.webhooks.name, ...certificateVolume(installation, '') },
    exitSeconds: EXIT_SECONDS,
    endpoint: METRICS_ENDPOINT,
    pod: { port, terminationGracePeriodSeconds, env, volumes, volumeMounts },
    defaults: Object.fromEntries(Object.entries(values).map(([key, value]) => [key, value.default])),
    namespaceVariables: namespaceVariables(installation),
    refusals: refusals(installation),
    keys: chartKeys(installation),
  };
}

const DEFAULTS = `
$values := toJson .Values | fromJson
# With --reuse-values Helm leaves out the defaults that an earlier chart did not have.
$lacksDefaults := not (and (hasKey $values "nameOverride") (hasKey $values "fullnameOverride") (hasKey $values "extraVolumes"))
$groups := list "crds" "rbac" "serviceAccount" "podDisruptionBudget" "metricsService" "serviceMonitor" "prometheusRule" "config"
if $lacksDefaults
  $groups = concat $groups (list "securityContext" "podSecurityContext")
end
range $group := $groups
  $_ := set $values $group (mergeOverwrite (get $facts.defaults $group | default dict | deepCopy) (get $values $group | default dict))
end
# Helm keeps the nulls by which a user removes a key that has no default.
range $map := list $values.podLabels $values.podAnnotations $values.nodeSelector $values.serviceAccount.annotations $values.metricsService.annotations $values.serviceMonitor.labels $values.prometheusRule.labels
  range $key, $value := $map
    if kindIs "invalid" $value
      $_ := unset $map $key
    end
  end
end`;

const NAMES = `
$name := $values.nameOverride | default $facts.name
$_ := set $values "fullname" ($values.fullnameOverride | default $name)
$_ := set $values.serviceAccount "name" ($values.serviceAccount.name | default $values.fullname)
# A component of its own keeps these Pods out of the selector of a release that has the operator's name.
$unshared := merge (dict "app.kubernetes.io/name" $name "app.kubernetes.io/component" $values.fullname) $facts.labels
$_ := set $values "selector" (merge (dict "app.kubernetes.io/instance" .Release.Name) $unshared)
# A Deployment's selector cannot change, and under the operator's own name it has never had the instance.
$_ := set $values "matchLabels" (ternary $facts.labels $values.selector (eq $values.fullname $facts.name))
if eq $values.fullname $facts.name
  $_ := set $values "selector" (merge (deepCopy $facts.labels) $values.selector)
end
$chart := regexReplaceAll "[^A-Za-z0-9]+$" (printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63) ""
$_ := set $values "labels" (merge (dict "helm.sh/chart" $chart "app.kubernetes.io/managed-by" .Release.Service) $values.selector)`;

const IMAGE = `
$image := $values.image | default dict
$policy := ""
if kindIs "map" $image
  $policy = $image.pullPolicy
  $running := ""
  # Helm drops a stored image string when --reuse-values meets image.tag. Only the cluster still knows the repository.
  if or (not $image.repository) (kindIs "float64" (.Values.image).tag)
    range dig "spec" "template" "spec" "containers" list (lookup "apps/v1" "Deployment" .Release.Namespace $values.fullname)
      if eq .name "operator"
        $running = .image
      end
    end
  end
  $named := splitList "@" $running | first
  $repository := $image.repository | default (regexReplaceAll ":[^/]*$" $named "") | default $facts.defaults.image.repository
  $tag := $image.tag | default ""
  if kindIs "float64" $image.tag
    $tag = int64 $image.tag | toString
    # From a file, 1 and 1.0 arrive as the same number, and a long one has lost digits. From --set it is an exact integer.
    if and (kindIs "float64" .Values.image.tag) (or (lt $image.tag 1000.0) (gt $image.tag 1e15)) (not (hasSuffix (print ":" $tag) $named))
      fail "image.tag is a number, so its spelling is lost. Put it in quotes."
    end
  end
  $digest := $image.digest | default ""
  # A digest that was generated belongs to the tag that was generated.
  if and $tag (ne $tag $facts.defaults.image.tag) (eq $digest $facts.defaults.image.digest)
    $digest = ""
  end
  if and (not $tag) (not $digest) (not $image.repository) $running
    $image = $running
  else if and $digest $tag (or (ne $tag $facts.defaults.image.tag) (eq $digest $facts.defaults.image.digest))
    $image = print $repository ":" (splitList "@" $tag | first) "@" $digest
  else if $digest
    $image = print $repository "@" $digest
  else if or $tag $facts.defaults.image.tag
    $image = print $repository ":" ($tag | default $facts.defaults.image.tag)
  else
    $image = $repository
  end
end
$_ := set $values "image" $image
# Of two names for one value, the usual one wins unless it merely has its default.
if and $values.imagePullPolicy (or (not $policy) (and (not $lacksDefaults) (eq $policy $facts.defaults.image.pullPolicy)))
  $policy = $values.imagePullPolicy
end
$_ := set $values "imagePullPolicy" ($policy | default $facts.defaults.image.pullPolicy)`;

const WEBHOOKS = `
$_ := set $values "webhookName" $facts.webhooks.name
if ne $values.fullname $facts.name
  $_ := set $values "webhookName" (print (trunc 54 $values.fullname) "-webhooks")
  $_ := set $facts.pod "env" (append $facts.pod.env (dict "name" "OPERATOR_WEBHOOKS__NAME" "value" $values.webhookName))
end
range $facts.webhooks.volumes
  $_ := set .secret "secretName" $values.webhookName
end
$_ := set $facts.pod "volumes" (concat $facts.pod.volumes $facts.webhooks.volumes)
$_ := set $facts.pod "volumeMounts" (concat $facts.pod.volumeMounts $facts.webhooks.volumeMounts)`;

const POD = `
$replicas := $values.replicaCount
$hasCount := kindIs "float64" $replicas
if not $hasCount
  $replicas = $facts.defaults.replicaCount
end
if and $facts.canRunSeveral (kindIs "float64" $values.replicas) (or (not $hasCount) (and (not $lacksDefaults) (eq $replicas $facts.defaults.replicaCount)))
  $replicas = $values.replicas
end
if and (not $facts.canRunSeveral) (gt $replicas 1.0)
  fail "replicaCount is above 1, so two replicas would both write. Set leaderElection.enabled in the profile's file, and run tender generate."
end
$_ := set $values "replicas" $replicas
range $key, $value := $values.podLabels
  if and (hasKey $values.selector $key) (ne $value (get $values.selector $key))
    fail (printf "podLabels cannot change %s, by which the chart selects its Pods." $key)
  end
end
$_ := set $values "podLabels" (merge ($values.podLabels | default dict) $values.selector)
$_ := set $values "volumes" (concat $facts.pod.volumes ($values.extraVolumes | default list))
$_ := set $values "volumeMounts" (concat $facts.pod.volumeMounts ($values.extraVolumeMounts | default list))
range $values.topologySpreadConstraints
  $_ := set . "labelSelector" (.labelSelector | default (dict "matchLabels" $values.selector))
end
$_ := set $values "port" (($values.config.http).port | default $facts.pod.port)
$_ := set $values "leaseName" (($values.config.leaderElection).name | default $facts.leaseName)
$grace := $facts.pod.terminationGracePeriodSeconds
if not (kindIs "invalid" $values.config.shutdownTimeout)
  $start := toDate "2006" "2000"
  $end := mustDateModify (toString $values.config.shutdownTimeout | nospace) $start | mustDateModify "999ms"
  $grace = add (sub (unixEpoch $end) (unixEpoch $start)) $facts.exitSeconds
end
$_ := set $values "terminationGracePeriodSeconds" $grace`;

const LEASE = `
# In milliseconds. The operator makes the same checks, but only once its Pod has been replaced.
$timings := dict
range $key, $generated := $facts.leaseTimings
  $_ := set $timings $key (int64 $generated)
  with get ($values.config.leaderElection | default dict) $key
    $start := toDate "2006" "2000"
    $_ := set $timings $key (div (sub (mustDateModify (nospace .) $start).UnixNano $start.UnixNano) 1000000)
  end
end
if not (and (gt $timings.retryPeriod 0) (lt $timings.retryPeriod $timings.renewDeadline) (lt $timings.renewDeadline $timings.leaseDuration))
  fail (printf "config.leaderElection needs 0 < retryPeriod < renewDeadline < leaseDuration, and they would be %dms, %dms and %dms." $timings.retryPeriod $timings.renewDeadline $timings.leaseDuration)
end
if mod $timings.leaseDuration 1000
  fail "config.leaderElection.leaseDuration must be whole seconds, as a Lease stores it."
end`;

const VARIABLES = `
$variables := $facts.pod.env
range $key := $facts.keys
  $found := dict "value" $values.config
  range $key.path
    $found = dict "value" (index ($found.value | default dict) .)
  end
  if not (kindIs "invalid" $found.value)
    if and $key.refusal (not (has $found.value ($key.allowed | default list)))
      fail (printf "config.%s %s" (join "." $key.path) (get $facts.refusals $key.refusal))
    end
    $text := toJson $found.value
    if kindIs "string" $found.value
      $text = $found.value
    else if and (kindIs "slice" $found.value) (not $key.isSetting)
      $text = printf "[%s]" (join "," $found.value)
    else if and (kindIs "map" $found.value) (not $key.isSetting)
      $pairs := list
      range $label, $value := $found.value
        if kindIs "string" $value
          $pairs = append $pairs (print $label "=" $value)
        end
      end
      $text = join "," $pairs
    end
    # Kubernetes expands $(NAME) in a variable, and turns $$ into $.
    $variables = append $variables (dict "name" $key.variable "value" (replace "$" "$$" $text))
  end
end
$_ := set $values "watchNamespaces" ($values.watchNamespaces | default list | uniq | sortAlpha)
$given := list
range $values.env
  $given = append $given .name
end
if $values.watchNamespaces
  range $facts.namespaceVariables
    if has . $given
      fail (printf "env sets %s, and so does watchNamespaces. Keep one." .)
    end
    $variables = append $variables (dict "name" . "value" (join "," $values.watchNamespaces))
  end
end
# A server-side apply refuses a name that stands twice.
$env := list
range $variables
  if not (has .name $given)
    $env = append $env .
    $given = append $given .name
  end
end
$_ := set $values "env" (concat $env ($values.env | default list))`;

const BUDGET = `
$budget := dict
range $key, $value := pick $values.podDisruptionBudget "minAvailable" "maxUnavailable"
  if or $value (kindIs "float64" $value)
    $_ := set $budget $key $value
  end
end
if gt (len $budget) 1
  fail "podDisruptionBudget has both minAvailable and maxUnavailable. Keep one."
end
$_ := set $values.podDisruptionBudget "spec" (set ($budget | default (dict "maxUnavailable" 1)) "selector" (dict "matchLabels" $values.selector))`;

function monitoring({ spec }: Installation): string {
  const site = { ...fixedSite(spec, new HelmText('.Release.Namespace')), name: new HelmText('$values.fullname') };
  const { unquoted: scraped } = seriesSelector(site) as HelmText;
  return `
$_ := set $values.metricsService "enabled" (or $values.metricsService.enabled $values.serviceMonitor.enabled)
range list $values.serviceMonitor $values.prometheusRule
  $_ := set . "labels" (merge (.labels | default dict) $values.labels)
end
$_ := set $values.serviceMonitor "endpoint" $facts.endpoint
range $key, $value := pick $values.serviceMonitor "interval" "scrapeTimeout"
  if $value
    $_ := set $values.serviceMonitor.endpoint $key $value
  end
end
$_ := set $values.prometheusRule "selector" ($values.prometheusRule.selector | default (${scraped}))`;
}

const JSON_FOR_YAML = String.raw`# JSON leaves these characters bare, and YAML reads them as a line break or refuses them.
$json := toJson .
range concat (untilStep 127 160 1) (list 65279 65534 65535)
  $json = replace (printf "%c" .) (printf "\\u%04x" .) $json
end
$json`;
