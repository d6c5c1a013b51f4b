// Runs a Jenkinsfile with stand-ins for Jenkins's steps, and prints the steps that act on a machine,
// as JSON: a list for each `node`, with its label.
import groovy.json.JsonOutput

def nodes = [], variables = [:], stashes = [] as Set
def note = { String step, Map details -> nodes.last().steps << [step: step] + details }
def run = { Object[] arguments -> arguments.last()() }
def steps = new Binding(
    params: [ONLY: System.getenv('ONLY') ?: '', REQUIRE: System.getenv('REQUIRE') ?: '', RETRIES: '0'],
    env: [JOB_BASE_NAME: 'nightly'], scm: 'scm', none: 'none')
['pipeline', 'options', 'parameters', 'stages', 'stage', 'steps', 'script', 'post', 'always',
 'timeout', 'catchError'].each { steps[it] = run }
['agent', 'string', 'copyArtifactPermission', 'checkout', 'attachments', 'lastWithArtifacts'].each {
    steps[it] = { Object[] arguments -> }
}
['stash', 'copyArtifacts', 'archiveArtifacts', 'junit'].each { step ->
    steps[step] = { Map details -> note(step, details) }
}
steps.parallel = { Map branches -> branches.values()*.call() }
steps.node = { String label, Closure body ->
    nodes << [label: label, steps: []]
    body()
}
steps.withEnv = { List settings, Closure body ->
    variables = settings.collectEntries { it.toString().split('=', 2) as List }
    body()
    variables = [:]
}
steps.sh = { Map details -> note('sh', details + [env: variables]) }
steps.unstash = { String name -> note('unstash', [name: name]) }
steps.dir = { String path, Closure body ->
    steps.deleteDir = { -> note('sh', [script: "rm -rf ${path}".toString(), env: [:]]) }
    body()
}
new GroovyShell(steps).evaluate(new File(args[0]).getText('UTF-8'))
println JsonOutput.toJson(nodes)
