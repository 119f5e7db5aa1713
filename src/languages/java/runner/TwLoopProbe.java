package twloop;

import java.io.FileOutputStream;
import java.io.OutputStreamWriter;
import java.io.Writer;

/**
 * Surefire fetches its JUnit provider only when it has a test to run. This is that test, and it
 * writes down the JVM and the class path that Surefire gave it.
 */
public class TwLoopProbe {
  @ANNOTATION
  public void testDescribesItsJvm() throws Exception {
    String[] names = {"java.home", "jdk.module.path", "java.class.path", "surefire.test.class.path"};
    Writer out = new OutputStreamWriter(new FileOutputStream("REPORT"), "UTF-8");
    for (String name : names) {
      out.write(System.getProperty(name, "") + "\n");
    }
    out.close();
  }
}
