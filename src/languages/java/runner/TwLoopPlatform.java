import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import org.junit.platform.commons.support.HierarchyTraversalMode;
import org.junit.platform.commons.support.ReflectionSupport;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.ClassSource;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs tests on the JUnit Platform. Arguments: the file for the records, then CLASS[#METHOD]s. */
public final class TwLoopPlatform implements TestExecutionListener {
  private final StringBuffer records = new StringBuffer();

  public static void main(String[] arguments) throws Exception {
    LauncherDiscoveryRequestBuilder request = LauncherDiscoveryRequestBuilder.request();
    for (String test : Arrays.copyOfRange(arguments, 1, arguments.length)) {
      String[] names = test.split("#");
      Class<?> type = Class.forName(names[0], false, TwLoopPlatform.class.getClassLoader());
      if (names.length == 1) {
        request.selectors(DiscoverySelectors.selectClass(type));
        continue;
      }
      for (Method method :
          ReflectionSupport.findMethods(
              type, it -> it.getName().equals(names[1]), HierarchyTraversalMode.TOP_DOWN)) {
        request.selectors(DiscoverySelectors.selectMethod(type, method));
      }
    }
    TwLoopPlatform listener = new TwLoopPlatform();
    LauncherFactory.create().execute(request.build(), listener);
    Files.write(Paths.get(arguments[0]), listener.records.toString().getBytes("UTF-8"));
    System.exit(0);
  }

  @Override
  public void executionSkipped(TestIdentifier test, String reason) {
    record(test, "skipped", null);
  }

  @Override
  public void executionFinished(TestIdentifier test, TestExecutionResult result) {
    Throwable thrown = result.getThrowable().orElse(null);
    if (result.getStatus() == TestExecutionResult.Status.ABORTED) {
      record(test, "skipped", null);
    } else if (thrown != null) {
      record(test, thrown instanceof AssertionError ? "failure" : "error", thrown);
    } else if (test.isTest()) {
      record(test, "passed", null);
    }
  }

  private void record(TestIdentifier test, String outcome, Throwable thrown) {
    TestSource source = test.getSource().orElse(null);
    String type = "";
    String name = "";
    if (source instanceof MethodSource) {
      type = ((MethodSource) source).getClassName();
      name = test.getLegacyReportingName();
    } else if (source instanceof ClassSource) {
      type = ((ClassSource) source).getClassName();
    }
    StringWriter trace = new StringWriter();
    if (thrown != null) {
      thrown.printStackTrace(new PrintWriter(trace));
    }
    String text = trace.toString().replace('\0', ' ');
    records.append(String.join("\0", type, name.replace('\0', ' '), outcome, text, ""));
  }
}
